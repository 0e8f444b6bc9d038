# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 4.4)
project(consumer C)

find_package(topicdev 0.1 REQUIRED)

add_executable(shared main.c)
target_link_libraries(shared PRIVATE topicdev::topicdev)

add_executable(static main.c)
target_link_libraries(static PRIVATE topicdev::static)
