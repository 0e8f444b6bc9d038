# SPDX-License-Identifier: MIT
#
# Builds the Python package in $(B)/python. pip builds the same package from setup.py.

# The interpreter from which the virtual environment of the tests is created.
PYTHON ?= python3
get_python_config = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_config_var("$(1)"))')

PYTHON_DIR := libtopicdev/bindings/python
PYTHON_OBJECTS := $(call objects,$(wildcard $(PYTHON_DIR)/ext/*.c))
PYTHON_EXTENSION := $(B)/python/topicdev/_native$(call get_python_config,EXT_SUFFIX)
PYTHON_SOURCES := $(patsubst $(PYTHON_DIR)/%,$(B)/python/%, \
	$(wildcard $(addprefix $(PYTHON_DIR)/topicdev/,*.py *.pyi py.typed)))
PYTHON_PACKAGE := $(PYTHON_EXTENSION) $(PYTHON_SOURCES) $(B)/python/topicdev/__pycache__

.PHONY: python
all: python
python: $(PYTHON_PACKAGE)

$(PYTHON_OBJECTS): LOCAL_CFLAGS = -fPIC -fvisibility=hidden -fno-plt -DNDEBUG \
	-I$(call get_python_config,INCLUDEPY)

$(PYTHON_EXTENSION): $(PYTHON_OBJECTS) $(LIB_STATIC) $(PYTHON_DIR)/ext/exports.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(PYTHON_OBJECTS) $(LIB_STATIC) -lm -pthread \
		-Wl,--version-script,$(PYTHON_DIR)/ext/exports.map

$(PYTHON_SOURCES): $(B)/python/%: $(PYTHON_DIR)/%
	@mkdir -p $(@D)
	cp $< $@

# Precompile the bytecode: a guest cannot write to the build directory, and compiles slowly.
$(B)/python/topicdev/__pycache__: $(PYTHON_SOURCES)
	$(PYTHON) -m compileall -fq $(@D)
	@touch $@
