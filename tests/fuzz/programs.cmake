target_include_directories(fuzz_helpers PRIVATE ${PROJECT_SOURCE_DIR}/models/include ${PROJECT_SOURCE_DIR}/import/include)
target_include_directories(fuzz_helpers PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_sources(fuzz_helpers PRIVATE ${PROJECT_SOURCE_DIR}/cli/hub/listing.c)
target_link_libraries(fuzz_corpus PRIVATE sinter_models_core sinter_import_core)

# What scripts/fuzz.sh runs.
if(SINTER_SANITIZE MATCHES "fuzzer")
  add_executable(fuzzer fuzz/entry.c)
  target_link_libraries(fuzzer PRIVATE fuzz_helpers sinter_models_core sinter_import_core -fsanitize=fuzzer)
endif()
