__constant__ int gains[10000] = {3, 5};

__device__ int gainAt(int i) { return gains[i]; }
