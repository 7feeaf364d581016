// Kernels that step from block to block by a constant, in place of blockDim.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 -g %s

// Each size is a line of its own, since a line gets one warning.
#define SMOOTH(TILE)                                                                               \
  __global__ void smooths##TILE(float *a, float *b, int n) {                                       \
    int i = blockIdx.x * TILE + threadIdx.x;                                                       \
    if (i < n) a[i] = i;                                                                           \
    __syncthreads();                                                                               \
    if (i + 1 < n) b[i] = a[i + 1];                                                                \
  }
SMOOTH(4) // expected-warning {{[ptxguard-cross-block-barrier]}}
SMOOTH(100) // expected-warning {{only for its own block}}
SMOOTH(128) // expected-warning {{only for its own block}}
SMOOTH(1024) // expected-warning {{only for its own block}}

#define SMOOTH_2D(W, H)                                                                            \
  __global__ void smooths##W##x##H(float *a, float *b, int w, int h) {                             \
    int x = blockIdx.x * W + threadIdx.x, y = blockIdx.y * H + threadIdx.y;                        \
    if (x < w && y < h) a[y * w + x] = x;                                                          \
    __syncthreads();                                                                               \
    if (x < w && y + 1 < h) b[y * w + x] = a[(y + 1) * w + x];                                     \
  }
SMOOTH_2D(10, 10) // expected-warning {{only for its own block}}
SMOOTH_2D(16, 16) // expected-warning {{only for its own block}}
SMOOTH_2D(32, 32) // expected-warning {{only for its own block}}
SMOOTH_2D(128, 2) // expected-warning {{only for its own block}}

__global__ void smoothsAlongZ(float *a, float *b, int n) {
  int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 6 + threadIdx.y;
  int z = blockIdx.z * 4 + threadIdx.z;
  if (x < n && y < n && z < n) a[(z * n + y) * n + x] = x;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (x < n && y < n && z > 0 && z < n) b[(z * n + y) * n + x] = a[((z - 1) * n + y) * n + x];
}

__global__ void shifts(int *a, int *b, int n) {
  int i = blockIdx.x << 7 | threadIdx.x;
  a[i] = i;
  __syncthreads(); // expected-warning {{only for its own block}}
  b[i] = a[n - 1 - i];
}

__global__ void fourInARow(int *a, int *b, int n) {
  int first = (blockIdx.x * 128 + threadIdx.x) * 4;
  for (int i = first; i < first + 4 && i < n; ++i) a[i] = i;
  __syncthreads(); // expected-warning {{only for its own block}}
  for (int i = first; i < first + 4 && i + 1 < n; ++i) b[i] = a[i + 1];
}

__global__ void eightApart(int *a, int *b) {
  for (int k = 0; k < 8; ++k) a[blockIdx.x * 2048 + k * blockDim.x + threadIdx.x] = k;
  __syncthreads(); // expected-warning {{only for its own block}}
  for (int k = 0; k < 8; ++k) {
    int i = blockIdx.x * 2048 + k * blockDim.x + threadIdx.x;
    b[i] = a[16383 - i];
  }
}

__global__ void anyBlockWalksItsTile(int *a, int *b) {
  for (int k = threadIdx.x; k < 4096; k += blockDim.x) a[blockIdx.x * 4096 + k] = k;
  __syncthreads(); // expected-warning {{only for its own block}}
  for (int k = threadIdx.x; k < 4096; k += blockDim.x)
    b[blockIdx.x * 4096 + k] = a[blockIdx.x * 4096 + k + 1];
}

__global__ void flatBlockSquareTile(float *a, float *b, int n) {
  int x = blockIdx.x * 12 + threadIdx.x % 12, y = blockIdx.y * 12 + threadIdx.x / 12;
  if (x < n && y < n) a[y * n + x] = x;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (x < n && y < n) b[y * n + x] = a[x * n + y];
}

__global__ void flipsWithFourRowsEach(float *a, float *b, int w, int h) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) a[(y + j) * w + x] = x;
  __syncthreads(); // expected-warning {{only for its own block}}
  for (int j = 0; j < 32; j += 8) b[(y + j) * w + x] = a[(h - 1 - y - j) * w + x];
}

__global__ void addsPairs(int *a, int *b, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) a[i] = i;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (i < n / 2) b[i] = a[2 * i] + a[2 * i + 1];
}

__global__ void halvesTheWholeArray(int *a, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  for (int half = n / 2; half; half /= 2) {
    if (i < half) a[i] += a[i + half];
    __syncthreads(); // expected-warning {{only for its own block}}
  }
}

__global__ void oneThreadAddsAll(int *a, int *total, int n) {
  int i = blockIdx.x * 1024 + threadIdx.x;
  if (i < n) a[i] = i;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (i == 0)
    for (int k = 0; k < n; ++k) *total += a[k];
}

__global__ void findsRowByDividing(float *a, float *b, int w, int h) {
  int i = blockIdx.x * 256 + threadIdx.x, x = i % w, y = i / w;
  if (y < h) a[y * w + x] = x;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (y > 0 && y < h) b[i] = a[(y - 1) * w + x];
}

__global__ void hasOnlyTwoTilesASide(float *a, float *b) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  a[y * 32 + x] = x;
  __syncthreads(); // expected-warning {{only for its own block}}
  b[y * 32 + x] = a[x * 32 + y];
}

__global__ void overlappingTiles(float *a, float *b, int n, int steps) {
  __shared__ float tile[256];
  int t = threadIdx.x, i = blockIdx.x * 254 + t - 1;
  for (int step = 0; step < steps; ++step) {
    tile[t] = i >= 0 && i < n ? a[i] : 0;
    __syncthreads();
    if (t > 0 && t < 255 && i < n) a[i] = tile[t - 1] + tile[t + 1];
    __syncthreads(); // expected-warning {{only for its own block}}
  }
}

template <int T> __device__ void tiledProduct(const float *a, const float *b, float *c, int n) {
  __shared__ float left[T][T], right[T][T];
  int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * T + tx, y = blockIdx.y * T + ty;
  float sum = 0;
  for (int m = 0; m < n / T; ++m) {
    left[ty][tx] = a[y * n + m * T + tx];
    right[ty][tx] = b[(m * T + ty) * n + x];
    __syncthreads();
    for (int k = 0; k < T; ++k) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  c[y * n + x] = sum;
}
__global__ void cubes(const float *a, float *square, float *cube, int n) {
  tiledProduct<24>(a, a, square, n);
  __syncthreads(); // expected-warning {{only for its own block}}
  tiledProduct<24>(square, a, cube, n);
}

// The rest stay within their blocks.

template <int T> __global__ void turnsOwnTile(float *a, float *b, int n) {
  int x = blockIdx.x * T, y = blockIdx.y * T, tx = threadIdx.x, ty = threadIdx.y;
  a[(y + ty) * n + x + tx] = tx;
  __syncthreads();
  b[(y + ty) * n + x + tx] = a[(y + tx) * n + x + T - 1 - ty];
}
template __global__ void turnsOwnTile<4>(float *, float *, int);
template __global__ void turnsOwnTile<12>(float *, float *, int);
template __global__ void turnsOwnTile<32>(float *, float *, int);

__global__ void mixesBothSpellings(float *a, float *b, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  a[y * n + x] = x;
  __syncthreads();
  b[y * n + x] = a[(blockIdx.y * 6 + threadIdx.y) * n + blockIdx.x * 20 + (threadIdx.x ^ 1)];
}

__global__ void transposesPrivateTile(float *scratch, float *b) {
  float *tile = scratch + blockIdx.x * 1024;
  tile[threadIdx.y * 32 + threadIdx.x] = 1;
  __syncthreads();
  b[blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x * 32 + threadIdx.y];
}

__global__ void scansOwnTile(int *a) {
  int t = threadIdx.x, i = blockIdx.x * 192 + t;
  for (int d = 1; d < 192; d *= 2) {
    int v = t >= d ? a[i - d] : 0;
    __syncthreads();
    a[i] += v;
    __syncthreads();
  }
}

__global__ void sortsOwnTile(int *a) {
  int *tile = a + blockIdx.x * 512;
  for (int k = 2; k <= 512; k *= 2)
    for (int j = k / 2; j; j /= 2) {
      int low = 2 * threadIdx.x - (threadIdx.x & (j - 1)), x = tile[low], y = tile[low + j];
      tile[low] = min(x, y), tile[low + j] = max(x, y);
      __syncthreads();
    }
}

__global__ void readsHaloOfInput(const float *in, float *a, int n) {
  int i = blockIdx.x * 128 + threadIdx.x;
  a[i] = in[i];
  __syncthreads();
  if (i > 0 && i + 1 < n) a[i] += in[i - 1] + in[i + 1];
}

// In these the constant is a capacity, and the block is smaller.

__global__ void mirrorsPartOfRow(int *scratch, int *b) {
  int *row = scratch + blockIdx.x * 256;
  row[threadIdx.x] = 1;
  __syncthreads();
  b[blockIdx.x * 256 + threadIdx.x] = row[198 - threadIdx.x];
}

__global__ void readsUpperHalfOfRow(int *a, int *b) {
  int i = blockIdx.x * 512 + threadIdx.x;
  a[i] = 1;
  __syncthreads();
  b[i] = a[i] + a[i + 256];
}

__global__ void readsEveryFourth(int *scratch, int *total) {
  int *row = scratch + blockIdx.x * 1024;
  row[threadIdx.x] = 1;
  __syncthreads();
  atomicAdd(total, row[threadIdx.x * 4]);
}

__global__ void outputTellsTheBlock(int *scratch, int *b) {
  int *row = scratch + blockIdx.x * 512;
  row[threadIdx.x] = 1;
  __syncthreads();
  b[blockIdx.x * 96 + threadIdx.x] = row[threadIdx.x + 1];
}

__global__ void inputTellsTheBlock(const int *in, int *scratch, int *total) {
  int *row = scratch + blockIdx.x * 512;
  row[threadIdx.x] = in[blockIdx.x * 96 + threadIdx.x];
  __syncthreads();
  atomicAdd(total, row[threadIdx.x + 1]);
}

__global__ void tileHasItsOwnHalo(float *tiles, int steps) {
  float *at = tiles + blockIdx.x * 18 * 18 + (threadIdx.y + 1) * 18 + threadIdx.x + 1;
  for (int step = 0; step < steps; ++step) {
    float v = at[-1] + at[1] + at[-18] + at[18];
    __syncthreads();
    *at = v;
    __syncthreads();
  }
}

__global__ void argumentCountsThreads(int *scratch, int *sums, int count) {
  scratch[blockIdx.x * 256 + threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0)
    for (int k = count - 1; k >= 0; --k) sums[blockIdx.x] += scratch[blockIdx.x * 256 + k];
}

__global__ void readsPastItsTwoBlocks(int *a, int *b) {
  int i = blockIdx.x * 256 + threadIdx.x;
  a[i] = 1;
  __syncthreads();
  b[i] = a[512 + i];
}

__global__ void onlyFirstBlockWorks(int *a, int *b) {
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < 64) a[i] = i;
  __syncthreads();
  if (i < 64) b[i] = a[63 - i];
}

// These are right for the sizes that their authors have in mind.

__global__ void sharedArrayTellsTheBlock(int *scratch, int *total) {
  __shared__ int mine[128];
  int *row = scratch + blockIdx.x * 1024;
  row[threadIdx.x] = mine[threadIdx.x] = 1;
  __syncthreads();
  atomicAdd(total, row[threadIdx.x + 1] + mine[0]);
}

__global__ void groupsDivideTheBlock(float *a, float *b, int n, int group) {
  int i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) a[i] = 1;
  __syncthreads();
  if (i < n) b[i] = a[i / group * group];
}

__global__ void blockIsAMultipleOfThree(int *a, int *b, int w) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  a[y * w + x] = 1;
  __syncthreads();
  b[y * w + x] = a[y / 3 * 3 * w + x / 3 * 3];
}

__global__ void sizesAreWholeTiles(int *a, int *b, int w, int h) {
  int x = blockIdx.x * 5 + threadIdx.x, y = blockIdx.y * 12 + threadIdx.y;
  if (x < w && y < h) a[y * w + x] = 1;
  __syncthreads();
  if (x < w && y < h) b[y * w + x] = a[y * w + blockIdx.x * 5 + 4 - threadIdx.x];
}

__global__ void blockIsLongInY(int *a, int *b, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, top = blockIdx.y * blockDim.y;
  a[(top + threadIdx.y) * n + x] = 1;
  __syncthreads();
  b[(top + threadIdx.y) * n + x] = a[(top + (threadIdx.y + 1) % 64) * n + x];
}
