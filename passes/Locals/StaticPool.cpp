//===- StaticPool.cpp - The pool that a module carries --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel/Entries.h"
#include "Kernel/Manifest.h"
#include "Locals/Promotion.h"
#include "NVPTX/Target.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/Constants.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

/// Keeps many blocks with small frames in flight.
static constexpr uint64_t LeastStaticBytes = uint64_t(32) << 20;
/// Holds any block of frames up to 256 KiB. On a large GPU, local memory takes
/// more than 64 GiB for such frames.
static constexpr uint64_t MostBytesForBlock = uint64_t(256) << 20;
static constexpr uint64_t MostBytesForWarp = uint64_t(1) << 30;

uint64_t locals::chooseStaticPages(ArrayRef<KernelPlan> Plans,
                                   uint64_t RequestedBytes) {
  if (RequestedBytes)
    return RequestedBytes / ABI::PageBytes;
  uint64_t Pages = LeastStaticBytes / ABI::PageBytes;
  for (const KernelPlan &Plan : Plans) {
    uint64_t Warp = ABI::slotPages(Plan.pooledBytes(), 1);
    if (Warp > MostBytesForWarp / ABI::PageBytes)
      continue;
    uint64_t Block =
        ABI::slotPages(Plan.pooledBytes(), blockThreadLimit(*Plan.Kernel));
    Pages = std::max(
        {Pages, Warp, std::min(Block, MostBytesForBlock / ABI::PageBytes)});
  }
  return Pages;
}

static GlobalVariable *createVariable(Module &M, Constant *Initializer,
                                      GlobalValue::LinkageTypes Linkage,
                                      const Twine &Name, Align Alignment) {
  auto *Variable = new GlobalVariable(
      M, Initializer->getType(), /*isConstant=*/false, Linkage, Initializer,
      Name, nullptr, GlobalValue::NotThreadLocal,
      NVPTXAS::ADDRESS_SPACE_GLOBAL);
  Variable->setAlignment(Alignment);
  return Variable;
}

SmallVector<Constant *>
locals::addStaticPool(Module &M, ArrayRef<KernelPlan> Plans, uint64_t Pages) {
  LLVMContext &C = M.getContext();
  Type *Bytes = ArrayType::get(Type::getInt8Ty(C), ABI::chunkBytes(Pages));
  GlobalVariable *Chunk = createVariable(
      M, Constant::getNullValue(Bytes), GlobalValue::InternalLinkage,
      "__ptxguard_static_pool", Align(ABI::ChunkAlignment));

  SmallVector<Constant *> Users;
  for (const KernelPlan &Plan : Plans) {
    KernelManifest Manifest(originalOf(*Plan.Kernel));
    Manifest.PoolChunk = Chunk;
    if (!Manifest.PoolName)
      Manifest.PoolName = createVariable(
          M, ConstantDataArray::getString(C, displayName(Manifest.Kernel)),
          GlobalValue::PrivateLinkage, "__ptxguard_kernel_name", Align(1));
    // The host sizes the pool before it is known which entry will run.
    ABI::PoolUser &Need = Manifest.Header.Pool;
    Need.StaticPages = Pages;
    Need.FrameBytes = std::max(Need.FrameBytes, Plan.pooledBytes());
    Need.BlocksMayWait |= Plan.BlocksMayWait;
    Users.push_back(ConstantExpr::getInBoundsGetElementPtr(
        Type::getInt8Ty(C), Manifest.write(),
        ConstantInt::get(Type::getInt64Ty(C), offsetof(ABI::Manifest, Pool))));
  }
  return Users;
}
