find_package(GTest REQUIRED)
enable_testing()
add_custom_target(unit_tests)

# Each folder here tests the layer of the same name, in one executable called <layer>_test.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/*)
foreach(name ${entries})
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${name}/*.cc)
  if(sources)
    add_executable(${name}_test EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(${name}_test PRIVATE ${name} GTest::gtest_main rapidcheck)
    target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_LIST_DIR})
    target_precompile_headers(${name}_test REUSE_FROM base)
    add_dependencies(unit_tests ${name}_test)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endforeach()

# Renders templates for the tests that compare the engine with Jinja2 and Python.
add_executable(jinja_render EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/jinja/render.cc)
target_link_libraries(jinja_render PRIVATE jinja)

# Parses and prints queries for the tests of the query tree, which run them on each engine.
add_executable(sql_driver EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/sql/driver.cc)
target_link_libraries(sql_driver PRIVATE engine)
target_precompile_headers(sql_driver REUSE_FROM base)
