cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(fieldprof 0.1 REQUIRED)

add_executable(cmake_shared main.c)
target_link_libraries(cmake_shared fieldprof::fieldprof)

add_executable(cmake_static main.c)
target_link_libraries(cmake_static fieldprof::static)
