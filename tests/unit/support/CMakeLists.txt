tenon_unit_test(support SOURCES DimTest.cpp FilesTest.cpp TensorTest.cpp LINK TenonSupport)
