//===- FunctionRef.h - A borrowed callable --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_FUNCTIONREF_H
#define PTXGUARD_HOST_CORE_FUNCTIONREF_H

namespace ptxguard::host {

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

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_FUNCTIONREF_H
