# A user's project, which scripts/check-install.sh builds against an installed Sinter.
cmake_minimum_required(VERSION 3.22)
project(user C CXX)
find_package(sinter 0.1 REQUIRED)

configure_file(user.c user.cpp COPYONLY)
add_executable(user_c user.c)
add_executable(user_cpp user.cpp)
target_compile_features(user_cpp PRIVATE cxx_std_17)
target_link_libraries(user_c PRIVATE sinter::sinter)
target_link_libraries(user_cpp PRIVATE sinter::sinter)

add_executable(user_models models.c)
target_link_libraries(user_models PRIVATE sinter::models)
