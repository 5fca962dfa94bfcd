cmake_minimum_required(VERSION 3.25)
project(flowstone VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(FLOWSTONE_SANITIZE "" CACHE STRING "The sanitizers to build with, as -fsanitize= takes them")
option(FLOWSTONE_TESTS "Build the unit tests" ON)

find_program(CCACHE ccache)
if(CCACHE)
  # Without these two allowances, ccache stores nothing that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  add_compile_options(-fpch-preprocess)
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
# GCC 12 reports these inside libstdc++'s own string and optional code when it optimises (GCC bugs 105329 and 80635).
add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
if(FLOWSTONE_SANITIZE)
  add_compile_options(-fsanitize=${FLOWSTONE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FLOWSTONE_SANITIZE})
endif()

find_package(fmt REQUIRED)
find_package(CURL 7.80 REQUIRED)
find_package(Threads REQUIRED)

# One library for each folder of src/. docs/architecture.md says which may use which.
function(layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/cli/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src)
  target_link_libraries(${name} PUBLIC ${ARGN})
  if(name STREQUAL "base")
    target_include_directories(base PUBLIC cmake)
    target_precompile_headers(base PRIVATE <common_headers.h>)
  else()
    target_precompile_headers(${name} REUSE_FROM base)
  endif()
endfunction()

# What Debian has as a static library is linked as one, which starts faster and leaves less for the wheel to hold.
layer(base fmt::fmt libcrypto.a Threads::Threads)
layer(jinja base libpcre2-8.a libutf8proc.a cctz)
layer(manifest jinja)
layer(yaml jinja libyaml.a)
layer(sql base)
layer(engine manifest sql ${CMAKE_DL_LIBS})
target_include_directories(engine SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})  # libcurl itself is loaded on first use.
layer(context engine yaml)
layer(project context)
layer(deps project libarchive.a libz.a)
target_include_directories(deps SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})  # Likewise.
layer(graph manifest)
layer(compile context)
layer(check compile)
layer(compare compile)
layer(maintain context)
layer(materialize compile check compare maintain)
layer(testing materialize)
layer(verify materialize)
layer(plan materialize)
layer(lineage materialize)
layer(run testing verify graph project)
layer(report manifest)
layer(cli run plan lineage deps report)

set_source_files_properties(src/base/version.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_DEFINITIONS FLOWSTONE_VERSION="${PROJECT_VERSION}")
include(cmake/embed.cmake)
embed_folder(context macros builtin_macro_files)
embed_folder(engine runner runner_files)
embed_folder(cli starter starter_files)
include(cmake/site.cmake)
embed_folder(report ${site_folder} site_files)

add_executable(flowstone src/cli/main.cc)
target_link_libraries(flowstone PRIVATE cli)
# Where the wheel has its libraries. Unlike a RUNPATH, an RPATH also serves what those libraries need in turn.
target_link_options(flowstone PRIVATE "LINKER:--disable-new-dtags")
set_target_properties(flowstone PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/flowstone")
if(NOT FLOWSTONE_SANITIZE)
  # With libc first, mimalloc replaces `new` and `delete` but not `malloc`. chDB hands what libc's functions allocate
  # straight to libc's own `free`, and would crash if another allocator had made it.
  target_link_libraries(flowstone PRIVATE -Wl,--no-as-needed,-lc mimalloc -Wl,--as-needed)
endif()

# The engines look for their libraries beside the executable. chDB's may be fetched later, so its link may dangle.
set(duckdb_library ${PROJECT_SOURCE_DIR}/.deps/libduckdb.so)
if(EXISTS ${duckdb_library})
  file(CREATE_LINK ${duckdb_library} ${PROJECT_BINARY_DIR}/libduckdb.so COPY_ON_ERROR)
endif()
if(NOT FLOWSTONE_SANITIZE)  # chDB crashes under a sanitizer, and even --version loads it.
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/.deps/libchdb.so ${PROJECT_BINARY_DIR}/libchdb.so SYMBOLIC)
endif()

if(FLOWSTONE_TESTS)
  include(tests/unit/CMakeLists.txt)
endif()
