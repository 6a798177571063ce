cmake_minimum_required(VERSION 3.20)
project(mdvpose_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)

# The message generator has installed a Python package of this name already, so the code joins it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE
  PATTERN "*.pyc" EXCLUDE
  PATTERN "*/${PROJECT_NAME}/__init__.py" EXCLUDE)
install(FILES ${messages} DESTINATION ${python_dir}/${PROJECT_NAME}/messages/definitions)

# The executables run in the venv that is active now, wherever they are started from later.
if(DEFINED ENV{VIRTUAL_ENV})
  set(interpreter "$ENV{VIRTUAL_ENV}/bin/python3")
else()
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(interpreter "${Python3_EXECUTABLE}")
endif()
message(STATUS "mdvpose_ros runs in ${interpreter}")
foreach(program mdvpose camera synchronizer lifter player webcam)
  if(program STREQUAL "mdvpose")
    set(arguments "")
  else()
    set(arguments "node ${program}")
  endif()
  configure_file(cmake/program.in programs/${program} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/programs/${program} DESTINATION lib/${PROJECT_NAME})
endforeach()
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/programs/mdvpose DESTINATION bin)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Not from the source folder, which would hide the generated messages. ROS's pytest plug-ins are
  # not needed, and they break under a newer pytest than their own.
  ament_add_pytest_test(pytest test
    PYTHON_EXECUTABLE ${interpreter}
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
    APPEND_ENV PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/test
    TIMEOUT 3600)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
