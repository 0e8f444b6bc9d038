# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 4.4)
project(limiter C)

find_package(topicdev 0.1 REQUIRED)
add_executable(limiter limiter.c)
target_link_libraries(limiter PRIVATE topicdev::topicdev)

enable_testing()
add_executable(limiter_test limiter_test.c)
target_compile_definitions(limiter_test PRIVATE _GNU_SOURCE)
target_link_libraries(limiter_test PRIVATE topicdev::topicdev)

function(add_limiter_test name requested expected)
  add_test(NAME ${name} COMMAND limiter_test $<TARGET_FILE:limiter> ${requested} ${expected})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TOPIC_DOMAIN=${name})
endfunction()

add_limiter_test(low_speed_is_unchanged 0.5 0.5)
add_limiter_test(high_speed_is_limited 9 2)
