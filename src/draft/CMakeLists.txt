tenon_library(TenonDraft SOURCES Encoding.cpp Reader.cpp Reads.cpp Writer.cpp LINK TenonIO TenonOnnx)
