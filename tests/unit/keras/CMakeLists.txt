tenon_unit_test(keras SOURCES ConfigurationTest.cpp Hdf5Test.cpp LINK TenonKeras)
