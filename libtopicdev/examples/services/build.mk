# SPDX-License-Identifier: MIT

SERVICES := libtopicdev/examples/services
SERVICES_OUT := $(B)/$(SERVICES)
SERVICE_EXAMPLES := $(patsubst %.c,$(B)/%,$(wildcard $(SERVICES)/*.c))

$(SERVICES_OUT)/divide.h: $(SERVICES)/demo/srv/Divide.srv $(B)/bin/topicctl
	@mkdir -p $(@D)
	$(B)/bin/topicctl gen $< -o $@

$(SERVICE_EXAMPLES:=.o): private LOCAL_CFLAGS += -I$(SERVICES_OUT)
$(SERVICE_EXAMPLES:=.o): $(SERVICES_OUT)/divide.h

$(SERVICE_EXAMPLES): %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

TEST_DEPS += $(SERVICE_EXAMPLES)
