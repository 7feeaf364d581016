// Kernels whose leading dimensions, pitches and strides are arguments.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 -g %s

__device__ int column() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int row() { return blockIdx.y * blockDim.y + threadIdx.y; }

struct View {
  float *data;
  int rows, columns, rowStride, columnStride;
  __device__ float &operator()(int i, int j) const {
    return data[i * rowStride + j * columnStride];
  }
};

__device__ void multiply(View a, View b, View c) {
  int i = blockIdx.y * 16 + threadIdx.y, j = blockIdx.x * 16 + threadIdx.x;
  if (i < c.rows && j < c.columns) {
    float sum = 0;
    for (int k = 0; k < a.columns; ++k) sum += a(i, k) * b(k, j);
    c(i, j) = sum;
  }
}

__global__ void powers(View a, View b, View c, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    multiply(a, b, c);
    __syncthreads(); // expected-warning {{[ptxguard-cross-block-barrier]}}
    multiply(a, c, b);
    __syncthreads(); // expected-warning {{only for its own block}}
  }
}

__global__ void swapsViews(View now, View next, int steps) {
  for (int step = 0, i = row(), j = column(); step < steps; ++step) {
    if (i > 0 && i < now.rows && j < now.columns) next(i, j) = now(i - 1, j);
    __syncthreads(); // expected-warning {{only for its own block}}
    View old = now;
    now = next;
    next = old;
  }
}

__global__ void columnMajor(double *a, int lda, double *b, int ldb, int m, int n) {
  int i = column(), j = row();
  if (i < m && j < n) a[i + j * lda] = i;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (i < n && j < m) b[i + j * ldb] = a[j + i * lda];
}

__device__ float *rowAt(void *base, size_t pitch, int y) {
  return (float *)((char *)base + y * pitch);
}

__global__ void pitchInBytes(float *a, float *b, size_t pitch, int w, int h) {
  int x = column(), y = row();
  if (x < w && y < h) rowAt(a, pitch, y)[x] = x;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (x < w && y + 1 < h) rowAt(b, pitch, y)[x] = rowAt(a, pitch, y + 1)[x];
}

__global__ void pitchDivided(float *a, float *b, size_t pitch, int w) {
  float *at = a + row() * (pitch / sizeof(float)) + column();
  *at = 1;
  __syncthreads(); // expected-warning {{only for its own block}}
  b[row() * w + column()] = at[pitch / sizeof(float)];
}

__global__ void pitchedVolume(cudaPitchedPtr a, float *b, int depth) {
  int x = column(), y = row(), z = blockIdx.z * blockDim.z + threadIdx.z;
  auto at = [&](int k) { return rowAt((char *)a.ptr + k * a.pitch * a.ysize, a.pitch, y) + x; };
  if (z < depth) *at(z) = 1;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (z + 1 < depth) *b = *at(z + 1);
}

struct Tensor {
  float *data;
  long shape[3], strides[3];
  __device__ float &operator()(long i, long j, long k) const {
    return data[i * strides[0] + j * strides[1] + k * strides[2]];
  }
};

__global__ void mixesWithinBatch(Tensor a, Tensor b) {
  a(blockIdx.z, row(), column()) = 1;
  __syncthreads(); // expected-warning {{only for its own block}}
  b(blockIdx.z, row(), column()) = a(blockIdx.z, column(), row());
}

__global__ void increments(float *x, int incx, float *y, int n) {
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) x[i * incx] = i;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (i < n) y[i] = x[(n - 1 - i) * incx];
}

__global__ void walksDownColumn(float *a, float *sums, int ld, int rows) {
  a[row() * ld + column()] = 1;
  __syncthreads(); // expected-warning {{only for its own block}}
  float *at = a + column(), sum = 0;
  for (int k = 0; k < rows; ++k, at += ld) sum += *at;
  if (row() == 0) sums[column()] = sum;
}

__global__ void pitchIsAlsoWidth(float *a, float *b, int n) {
  a[row() * n + column()] = 1;
  __syncthreads(); // expected-warning {{only for its own block}}
  b[row() * n + column()] = a[row() * n + n - 1 - column()];
}

// The rest stay within their blocks.

__global__ void matrixForEachBlock(Tensor a, Tensor b) {
  for (int i = threadIdx.y; i < a.shape[1]; i += blockDim.y)
    for (int j = threadIdx.x; j < a.shape[2]; j += blockDim.x) a(blockIdx.x, i, j) = 1;
  __syncthreads();
  for (int i = threadIdx.y; i < b.shape[1]; i += blockDim.y)
    for (int j = threadIdx.x; j < b.shape[2]; j += blockDim.x)
      b(blockIdx.x, i, j) = a(blockIdx.x, j, i);
}

__global__ void factorsEachMatrix(double *all, long batchStride, int lda, int n) {
  double *a = all + blockIdx.x * batchStride;
  for (int k = 0; k < n; ++k) {
    for (int i = k + 1 + threadIdx.x; i < n; i += blockDim.x) a[i + k * lda] /= a[k + k * lda];
    __syncthreads();
    for (int i = k + 1 + threadIdx.x; i < n; i += blockDim.x)
      for (int j = k + 1; j < n; ++j) a[i + j * lda] -= a[i + k * lda] * a[k + j * lda];
    __syncthreads();
  }
}

__global__ void movesViewToOwnMatrix(View a, int batchStride) {
  a.data += blockIdx.x * batchStride;
  if (blockIdx.x == 0) a(threadIdx.y, threadIdx.x) = 1;
  __syncthreads();
  atomicAdd(&a(threadIdx.y, threadIdx.x), 1);
}

__global__ void rowHasSentinel(float *scratch, size_t pitch, float *b, int n) {
  float *mine = rowAt(scratch, pitch, blockIdx.x);
  for (int k = threadIdx.x; k < n; k += blockDim.x) mine[k] = k;
  __syncthreads();
  for (int k = threadIdx.x; k < n; k += blockDim.x)
    b[blockIdx.x * n + k] = mine[k + 1] - mine[k - 1];
}

__global__ void updatesOwnTile(View a) {
  int i = blockIdx.y * 16, j = blockIdx.x * 16;
  for (int k = 0; k < 16; ++k) {
    float through = a(i + threadIdx.y, j + k) + a(i + k, j + threadIdx.x);
    __syncthreads();
    a(i + threadIdx.y, j + threadIdx.x) = through;
    __syncthreads();
  }
}

__global__ void readsOtherPlane(Tensor a) {
  a(0, row(), column()) = 1;
  __syncthreads();
  a(2, row(), column()) = a(1, column(), row());
}

__global__ void readsTilesThatNobodyWrites(View a, int pivot) {
  if (blockIdx.x == pivot || blockIdx.y == pivot) return;
  for (int k = 0; k < 16; ++k) {
    a(blockIdx.y * 16 + threadIdx.y, blockIdx.x * 16 + threadIdx.x) +=
        a(blockIdx.y * 16 + threadIdx.y, pivot * 16 + k) *
        a(pivot * 16 + k, blockIdx.x * 16 + threadIdx.x);
    __syncthreads();
  }
}

__global__ void updatesTrailingMatrix(float *a, int lda, int done) {
  int i = done + 16 + blockIdx.y * 16 + threadIdx.y, j = done + 16 + blockIdx.x * 16 + threadIdx.x;
  for (int k = done; k < done + 16; ++k) {
    a[i * lda + j] -= a[i * lda + k] * a[k * lda + j];
    __syncthreads();
  }
}
