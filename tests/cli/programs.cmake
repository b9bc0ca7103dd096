add_dependencies(cli_helpers sinter_tool)
target_link_libraries(cli_models PRIVATE sinter_models_core)
target_link_libraries(cli_devices PRIVATE sinter_models_core)
if(SINTER_HAS_JANSSON AND SINTER_HAS_CURL AND SINTER_HAS_CRYPTO)
  find_library(CRYPTO_LIBRARY crypto REQUIRED) # for the mock hub's checksums
  target_compile_definitions(test_support PRIVATE SINTER_CAN_PULL)
  target_compile_definitions(cli_helpers PRIVATE SINTER_CAN_PULL)
  target_include_directories(cli_helpers SYSTEM PRIVATE ${SINTER_CRYPTO_INCLUDE})
  target_link_libraries(cli_helpers PRIVATE ${CRYPTO_LIBRARY})
endif()
list(REMOVE_ITEM cuda_runs cli_pull) # a download is the same on every device
target_link_libraries(cli_graphs PRIVATE sinter_import_core)

# Drives the server with OpenAI's Python client.
if(NOT SINTER_HAS_JANSSON OR NOT SINTER_HAS_EVENT)
  add_test(NAME cli_serving COMMAND sh -c "echo 'skipped: this build lacks libevent or Jansson' && exit 77")
else()
  add_test(NAME cli_serving COMMAND sh -c [[
    test -e "$0/packages" && exec "$0/bin/python" -B "$@"
    echo "scripts/setup.sh openai installs the client"
    test -z "$SINTER_TEST_REQUIRE_OPENAI" && exit 77]]
    ${SINTER_DEPS}/openai ${CMAKE_CURRENT_LIST_DIR}/serving.py $<TARGET_FILE:sinter_tool>)
endif()
