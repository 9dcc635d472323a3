file(GLOB assets CONFIGURE_DEPENDS page/*)
add_custom_command(OUTPUT Assets.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=Assets.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedAssets.cmake
  DEPENDS EmbedAssets.cmake ${assets})

tenon_library(TenonReport
  SOURCES ${CMAKE_CURRENT_BINARY_DIR}/Assets.cpp Data.cpp Drawing.cpp Layout.cpp Page.cpp Text.cpp
  LINK TenonLLVM fmt::fmt)
