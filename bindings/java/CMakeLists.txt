# The Java library: share/java/tenon.jar and its POM, in the build tree as in an installation.

add_library(tenon_jni MODULE native/binding.c native/description_fields.c native/frame.c)
target_include_directories(tenon_jni SYSTEM PRIVATE ${JNI_INCLUDE_DIRS})
target_link_libraries(tenon_jni PRIVATE TenonRuntime)
tenon_exports(tenon_jni JNI_OnLoad)
set_target_properties(tenon_jni PROPERTIES C_VISIBILITY_PRESET hidden)

set(folder ${PROJECT_BINARY_DIR}/share/java)
set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
set(contents ${CMAKE_CURRENT_BINARY_DIR}/contents)
set(native ${contents}/tenon/native/linux-${CMAKE_SYSTEM_PROCESSOR})
configure_file(pom.xml.in ${folder}/tenon.pom @ONLY)
configure_file(MANIFEST.MF.in MANIFEST.MF @ONLY)

file(GLOB sources CONFIGURE_DEPENDS src/tenon/*.java)
add_custom_command(OUTPUT classes.stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${Java_JAVAC_EXECUTABLE} -J-XX:TieredStopAtLevel=1 --release 11 -encoding UTF-8 -g -Xlint:all
    -d ${classes} ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch classes.stamp
  DEPENDS ${sources}
  COMMENT "Compiling the Java library" VERBATIM)

# The runtime looks for the libraries that it loads on demand beside itself.
set(libraries tenon_jni tenon_nvdla tenon_cuda tenon_emulator)
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE library_files)
set(pom ${contents}/META-INF/maven/tenon/tenon/pom.xml)
add_custom_command(OUTPUT ${folder}/tenon.jar
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${contents}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${classes} ${contents}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${native}
  COMMAND ${CMAKE_COMMAND} -E copy ${library_files} ${native}
  COMMAND ${CMAKE_COMMAND} -E copy ${folder}/tenon.pom ${pom}
  COMMAND ${CMAKE_COMMAND} -E copy MANIFEST.MF ${PROJECT_SOURCE_DIR}/LICENSE ${contents}/META-INF
  # A reader of a stream finds the manifest only if it comes first.
  COMMAND ${CMAKE_COMMAND} -E chdir ${contents} ${CMAKE_COMMAND} -E tar cf ${folder}/tenon.jar --format=zip
    --mtime=1980-02-01 META-INF/MANIFEST.MF META-INF/LICENSE META-INF/maven tenon
  DEPENDS classes.stamp ${libraries} ${folder}/tenon.pom ${CMAKE_CURRENT_BINARY_DIR}/MANIFEST.MF
  COMMENT "Writing tenon.jar" VERBATIM)
add_custom_target(tenon_java ALL DEPENDS ${folder}/tenon.jar)
# For `--emit jar` and `--runtime jni`.
add_dependencies(tenon tenon_java)

if(SKBUILD)
  install(FILES ${folder}/tenon.jar ${folder}/tenon.pom DESTINATION tenon/share/java)
else()
  install(FILES ${folder}/tenon.jar ${folder}/tenon.pom DESTINATION share/java COMPONENT java)
  set(repository share/maven-repo/tenon/tenon/${PROJECT_VERSION})
  foreach(kind jar pom)
    set(name tenon-${PROJECT_VERSION}.${kind})
    install(FILES ${folder}/tenon.${kind} DESTINATION ${repository} RENAME ${name} COMPONENT java)
    # Maven objects to a file that has no checksum.
    install(CODE "
      file(SHA1 \"${folder}/tenon.${kind}\" checksum)
      file(WRITE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${repository}/${name}.sha1\" \${checksum})"
      COMPONENT java)
  endforeach()
endif()
