tenon_library(TenonArtefact SOURCES ArtefactWriter.cpp LoadedArtefact.cpp Ports.cpp ValueInfo.cpp LINK TenonSupport TenonRuntime)
