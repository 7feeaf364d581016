add_subdirectory(device)
add_subdirectory(host)
add_subdirectory(openmp)
