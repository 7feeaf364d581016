// A search of a tree of pointers for each thread.
#include "benchmark.h"

struct TreeNode {
  const TreeNode *left, *right;
  int key, value;
};

__global__ void findInTree(const TreeNode *root, const int *keys, int *found) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i];
  const TreeNode *node = root;
  while (node && node->key != key) node = key < node->key ? node->left : node->right;
  found[i] = node ? node->value : -1;
}

struct TreeWalk : Benchmark {
  static constexpr int size = 1 << 16, count = 1 << 20;
  Array<TreeNode> nodes{size};
  Array<int> keys{count, below(size + 100)}, found{count};
  const TreeNode *root = grow(0, size);

  TreeWalk() { CHECK(cudaMemcpy(nodes.device, &nodes[0], nodes.bytes(), cudaMemcpyDefault)); }
  const TreeNode *grow(int low, int high) {
    if (low == high) return nullptr;
    int middle = (low + high) / 2;
    nodes.host[middle] = {grow(low, middle), grow(middle + 1, high), middle, 7 * middle};
    return nodes.device + middle;
  }

  void launch() override { findInTree<<<count / 256, 256>>>(root, keys.device, found.device); }
  bool correct() override {
    return matches(found, [&](size_t i) { return keys[i] < size ? 7 * keys[i] : -1; }, 0);
  }
};

BENCHMARK("tree_walk", TreeWalk);
