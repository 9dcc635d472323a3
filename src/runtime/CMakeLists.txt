tenon_library(TenonRuntime
  SOURCES artefact_file.c buffer.c companion.c context.c cpu_count.c cpu_executor.c cuda_executor.c
          description.c element_type.c error.c forking.c gpu.c host.c library.c manifest.c model.c nvdla_executor.c
          plugin_checks.c plugin_executor.c plugin_library.c pool.c ports.c run.c shapes.c
  LINK Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(TenonRuntime PROPERTIES C_VISIBILITY_PRESET hidden)

# libtenon_runtime.so: the same objects, exporting only what the public headers declare.
add_library(tenon_runtime SHARED $<TARGET_OBJECTS:TenonRuntime>)
target_include_directories(tenon_runtime INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tenon_runtime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tenon_runtime PROPERTIES LINKER_LANGUAGE C VERSION ${PROJECT_VERSION} SOVERSION 0)

# The names that the installed package has.
add_library(Tenon::runtime ALIAS tenon_runtime)
add_library(Tenon::runtime_static ALIAS TenonRuntime)

# What a plug-in is built against: the headers alone.
add_library(tenon_plugin INTERFACE)
add_library(Tenon::plugin ALIAS tenon_plugin)
target_include_directories(tenon_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
