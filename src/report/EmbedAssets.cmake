# cmake -DOUTPUT=Assets.cpp -P EmbedAssets.cmake defines the strings that Assets.h declares.

set(source "#include \"report/Assets.h\"\n")

function(embed name)
  set(text "")
  foreach(file ${ARGN})
    file(READ ${CMAKE_CURRENT_LIST_DIR}/page/${file} contents)
    string(APPEND text "${contents}")
  endforeach()
  set(source "${source}const std::string_view tenon::report::${name} = R\"asset(${text})asset\";\n" PARENT_SCOPE)
endfunction()

embed(pageTemplate page.html)
embed(pageStyle page.css)
embed(pageScript elements.js table.js measures.js graph.js charts.js layers.js cases.js classes.js tuning.js main.js)
file(WRITE ${OUTPUT} "${source}")
