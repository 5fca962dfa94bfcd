# Compiles the files of a folder into a target, as `std::span<const EmbeddedFile> flowstone::<function>()`.
function(embed_folder target folder function)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
  set(rows "")
  foreach(file ${files})
    set(path ${folder}/${file})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(APPEND rows "{\"${file}\", R\"flowstone(${text})flowstone\"},\n")
  endforeach()
  set(output ${PROJECT_BINARY_DIR}/generated/${function}.cc)
  file(WRITE ${output}.new "#include \"base/embedded.h\"\nnamespace flowstone {\n"
    "std::span<const EmbeddedFile> ${function}() {\nstatic constexpr EmbeddedFile kFiles[] = {\n${rows}};\n"
    "return kFiles;\n}\n}\n")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
  target_sources(${target} PRIVATE ${output})
endfunction()
