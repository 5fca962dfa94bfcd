# Bundles site/ with its npm packages into build/generated/site, for embed_folder.
find_program(ESBUILD esbuild REQUIRED)
set(site_packages ${PROJECT_SOURCE_DIR}/.deps/node_modules)
set(site_folder ${PROJECT_BINARY_DIR}/generated/site)

file(GLOB site_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/site/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${site_sources} ${site_packages}/.installed)
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${site_packages}
    ${ESBUILD} main.js style.css --bundle --minify --legal-comments=none --log-level=warning
    --outdir=${site_folder}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/site COMMAND_ERROR_IS_FATAL ANY)
file(COPY ${PROJECT_SOURCE_DIR}/site/index.html DESTINATION ${site_folder})

# Each page is a copy of these packages, so it carries their licences.
file(WRITE ${site_folder}/licences.txt "")
foreach(package @dagrejs/dagre dompurify marked)
  file(READ ${site_packages}/${package}/LICENSE licence)
  file(APPEND ${site_folder}/licences.txt "==== ${package} ====\n\n${licence}\n")
endforeach()
