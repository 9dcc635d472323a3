tenon_library(TenonArtefact SOURCES ArtefactWriter.cpp LoadedArtefact.cpp LINK TenonSupport TenonRuntime)
