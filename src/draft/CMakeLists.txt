tenon_library(TenonDraft SOURCES Encoding.cpp Reader.cpp Writer.cpp LINK TenonIO TenonOnnx)
