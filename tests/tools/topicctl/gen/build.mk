# SPDX-License-Identifier: MIT

HOST_PYTEST += $(addprefix tests/tools/topicctl/gen/,test_gen.py test_views.py test_cmake.py)
GUEST_PYTEST += tests/tools/topicctl/gen/test_typed_examples.py
