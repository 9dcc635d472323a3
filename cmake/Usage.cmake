# The completion scripts and the manual page, which the program writes from its own options.

# Each is a path under share/, and the command that prints the file.
set(usage_files
  bash-completion/completions/tenon zsh/site-functions/_tenon fish/vendor_completions.d/tenon.fish man/man1/tenon.1)
set(usage_commands "completion bash" "completion zsh" "completion fish" manual)

block()
  foreach(file command IN ZIP_LISTS usage_files usage_commands)
    separate_arguments(command)
    cmake_path(GET file PARENT_PATH folder)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
    add_custom_command(OUTPUT share/${file} COMMAND tenon ${command} > share/${file} DEPENDS tenon VERBATIM)
  endforeach()
  list(TRANSFORM usage_files PREPEND ${PROJECT_BINARY_DIR}/share/)
  # DEPENDS would take the file that is called tenon for the program.
  add_custom_target(tenon_usage ALL SOURCES ${usage_files})
endblock()

function(tenon_install_usage share)
  foreach(file ${usage_files})
    cmake_path(GET file PARENT_PATH folder)
    install(FILES ${PROJECT_BINARY_DIR}/share/${file} DESTINATION ${share}/${folder} COMPONENT compiler)
  endforeach()
endfunction()
