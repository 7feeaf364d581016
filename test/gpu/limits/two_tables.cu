// The example, which is two files.
// EXPECT: runs
// NVCC: -rdc=true
// WITH: ../../../examples/two_tables/main.cu ../../../examples/two_tables/gains.cu
// OUTPUT: the constants of the linked files overflow their one bank
