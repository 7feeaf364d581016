//===- Standard.h - Stand-ins for the C++ library -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The host runtime is linked into programs that may have any C++ library or
// none, so it uses only those parts of the library that live in headers.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_STANDARD_H
#define PTXGUARD_HOST_CORE_STANDARD_H

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <new>
#include <optional>
#include <pthread.h>
#include <type_traits>
#include <utility>

namespace ptxguard::host {

/// Like std::vector, but running out of memory is a result, not an exception.
template <typename T> class Array {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  Array() = default;
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;
  ~Array() { std::free(static_cast<void *>(Items)); }

  T *begin() const { return Items; }
  T *end() const { return Items + Size; }
  size_t size() const { return Size; }
  bool empty() const { return Size == 0; }
  T &operator[](size_t Index) const { return Items[Index]; }

  /// New elements have no value.
  [[nodiscard]] bool resize(size_t NewSize) {
    if (NewSize > Capacity) {
      size_t NewCapacity = NewSize > 2 * Capacity ? NewSize : 2 * Capacity;
      void *Grown =
          std::realloc(static_cast<void *>(Items), NewCapacity * sizeof(T));
      if (!Grown)
        return false;
      Items = static_cast<T *>(Grown);
      Capacity = NewCapacity;
    }
    Size = NewSize;
    return true;
  }

  bool insert(T *Before, T Item) {
    size_t Index = Before - Items;
    if (!resize(Size + 1))
      return false;
    move(Items + Index, end() - 1, Items + Index + 1);
    Items[Index] = Item;
    return true;
  }

  bool append(T Item) { return insert(end(), Item); }

  void erase(T *First, T *Last) {
    if (First == Last)
      return;
    move(Last, end(), First);
    Size -= Last - First;
  }

  template <typename Predicate> void eraseIf(Predicate Matches) {
    erase(std::remove_if(begin(), end(), Matches), end());
  }

  T takeLast() { return Items[--Size]; }
  void clear() { Size = 0; }
  void swap(Array &Other) noexcept {
    std::swap(Items, Other.Items);
    std::swap(Size, Other.Size);
    std::swap(Capacity, Other.Capacity);
  }

private:
  static void move(T *First, T *Last, T *To) {
    std::memmove(static_cast<void *>(To), static_cast<void *>(First),
                 (Last - First) * sizeof(T));
  }

  T *Items = nullptr;
  size_t Size = 0, Capacity = 0;
};

/// `new`, but null when memory runs out.
template <typename T, typename... Ts> T *create(Ts &&...Arguments) {
  void *Memory = std::malloc(sizeof(T));
  return Memory ? new (Memory) T(std::forward<Ts>(Arguments)...) : nullptr;
}

template <typename T> void destroy(T *Object) {
  if (Object)
    Object->~T();
  std::free(Object);
}

template <typename Signature> class FunctionRef;

/// Must not outlive the callable that it was made from.
template <typename Result, typename... Parameters>
class FunctionRef<Result(Parameters...)> {
public:
  template <typename Callable>
  FunctionRef(const Callable &Target)
      : Target(&Target), Call([](const void *Target, Parameters... Values) {
          return (*static_cast<const Callable *>(Target))(Values...);
        }) {}

  Result operator()(Parameters... Values) const {
    return Call(Target, Values...);
  }

private:
  const void *Target;
  Result (*Call)(const void *, Parameters...);
};

/// It is mostly held for far less time than a thread takes to fall asleep, so
/// a thread spins first.
class Mutex {
public:
  /// Runs \p Action with the lock held, unless another thread has it.
  void ifFree(FunctionRef<void()> Action) {
    if (!tryLock())
      return;
    Action();
    unlock();
  }

private:
  friend class Lock;

  bool tryLock() {
    if (SeemsHeld.load(std::memory_order_relaxed) ||
        pthread_mutex_trylock(&Handle))
      return false;
    SeemsHeld.store(true, std::memory_order_relaxed);
    return true;
  }
  void lock() {
    for (int Spins = 0; Spins < 2000; ++Spins) {
      if (tryLock())
        return;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    pthread_mutex_lock(&Handle);
    SeemsHeld.store(true, std::memory_order_relaxed);
  }
  void unlock() {
    SeemsHeld.store(false, std::memory_order_relaxed);
    pthread_mutex_unlock(&Handle);
  }

  pthread_mutex_t Handle = PTHREAD_MUTEX_INITIALIZER;
  std::atomic<bool> SeemsHeld{false};
};

class Lock {
public:
  explicit Lock(Mutex &Held) : Held(Held) { Held.lock(); }
  Lock(const Lock &) = delete;
  Lock &operator=(const Lock &) = delete;
  ~Lock() { Held.unlock(); }

private:
  Mutex &Held;
};

/// Adds \p Value to a hash.
constexpr uint64_t mix(uint64_t Hash, uint64_t Value) {
  return (Hash ^ Hash >> 32 ^ Value) * 0x9e3779b97f4a7c15;
}

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_STANDARD_H
