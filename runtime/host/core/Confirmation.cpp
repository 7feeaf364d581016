//===- Confirmation.cpp - What is true of a failed check ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxguard/abi/Confirmation.h has the protocol. The thread that asks says what
// it believed and where it went, but not which pointer it started from. That
// lay within the bounds that it believed, or at their edge.
//
//===----------------------------------------------------------------------===//

#include "host/core/Allocations.h"
#include "host/core/PendingFrees.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::Answer;
using ABI::Bounds;
using ABI::Cause;

class Allocations::Inquiry {
public:
  Inquiry(Allocations &Known, const ABI::Question &Asked, const Asker &From)
      : Known(Known), Pending(From.Pending), Overtaken(From.OldestOvertaken),
        HasGraphNodes(From.HasGraphNodes), Version(Asked.Version),
        Address(Asked.Address), Believed(Asked.Believed),
        Range{Address - Believed.Offset, Believed.Size},
        IsInHostMemory(From.ReachesHostMemory && isHostMemory(Address)) {}

  Answer answer() {
    bool IsOverrun = Believed.cause() == Cause::OutOfBounds;
    Answer Given = IsOverrun ? ofOverrun() : ofNoObject();
    noteBuffer(Given.at(Address));
    // The next launch need not ask.
    for (uint64_t At : {Address, IsOverrun ? Range.Begin : Address})
      if (std::optional<Entry> Live = liveAt(At))
        Known.learn(*Live);
    return Given;
  }

private:
  /// A fault's record has no address, and by the time of its report the host
  /// may have moved on.
  void noteBuffer(Bounds True) {
    Entry Buffer{Address - True.Offset, True.Size};
    if (True.cause() == Cause::Freed) {
      const Entry *Listed = holderOf(Address);
      Buffer = Listed && !Listed->isLive() ? *Listed : Entry{Address, 1};
      Buffer.Is = ABI::Use::Freed;
    } else if (True.cause() != Cause::OutOfBounds || True.isUnknown()) {
      return;
    } else if (std::optional<Entry> Live = truthAt(Buffer.Begin);
               Live && Live->Begin == Buffer.Begin &&
               Live->Size == Buffer.Size) {
      Buffer = *Live;
    }
    Known.AskedAbout[Known.NumAskedAbout++ % std::size(Known.AskedAbout)] =
        Buffer;
  }

  std::optional<Entry> liveAt(uint64_t At) const {
    std::optional<Entry> Live = Known.findLive(At);
    return Live ? Live : Known.OfGraphs.find(At);
  }

  /// What the device would find at \p At, which the host may have moved on
  /// from.
  std::optional<Entry> truthAt(uint64_t At) const {
    std::optional<Entry> Earlier = Pending.find(At);
    return Earlier ? Earlier : liveAt(At);
  }

  Answer within(const Entry &Scope, Bounds True) const {
    return {Scope.Begin, Scope.Size, Answer::everywhere(True, Address).AtZero};
  }
  /// The buffer may grow again while the device keeps this answer, so an access
  /// that could reach past its end has to ask anew.
  Answer correctedTo(const Entry &True) const {
    constexpr uint64_t Widest = 32;
    Entry Inner{True.Begin, True.Size - std::min(True.Size, Widest)};
    return within(Inner.holds(Address) ? Inner : Entry{Address, 1},
                  True.boundsOf(Address));
  }
  /// Another pointer with the same belief may be right to go the other way.
  Entry sameSide() const {
    return Address < Range.Begin ? Entry{0, Range.Begin}
                                 : Entry{Range.Begin, -Range.Begin};
  }
  Entry aligned(uint64_t Bytes) const { return {Address & -Bytes, Bytes}; }
  Answer stands() const { return within(sameSide(), Believed); }
  /// The scope is wide, so that a correct kernel does not keep asking.
  Answer unsure() const {
    return within(Believed.cause() == Cause::OutOfBounds ? sameSide()
                                                         : aligned(DriverPage),
                  Bounds::unknown());
  }

  bool isStillThere(const Entry &Listed) const {
    std::optional<Entry> Now = truthAt(Listed.Begin);
    return Listed.isLive() && Now && Now->Begin == Listed.Begin &&
           Now->Size == Listed.Size;
  }

  /// Whether the kernel may have been queued before \p Listed came to be.
  bool mayBeTooNew(const Entry &Listed) const {
    if (!Overtaken)
      return false;
    std::optional<ABI::Surroundings> Then =
        Known.Tree.aroundIn(Overtaken, Listed.Begin);
    const Entry *Old = Then ? Then->holder(Listed.Begin) : nullptr;
    return !Old || Old->Begin != Listed.Begin || Old->Size != Listed.Size ||
           Old->Is != Listed.Is;
  }

  /// Other code can allocate and free pool memory while a kernel is queued, and
  /// the driver then knows nothing of it. This says whether the pointer that
  /// was taken for one to \p Listed may be meant for such memory.
  bool mayBeOfOtherCode(const Entry &Listed) const {
    if (!Listed.IsPooled)
      return false;
    // Nothing shows that a graph which was launched unseen has been overtaken.
    auto WasThere = [&](const Entry &Old) {
      return (HasGraphNodes && Old.holds(Address)) ||
             (Old.Begin == Listed.Begin && Old.Size == Listed.Size);
    };
    std::optional<Entry> Now = truthAt(Listed.Begin);
    if (mayBeTooNew(Listed) || (Now && !Now->WasSeen && Now->Id != Listed.Id) ||
        std::any_of(Known.Vanished, std::end(Known.Vanished), WasThere))
      return true;

    // It may be at the edge of a buffer that touched this one.
    auto IsSure = [&](const Entry *Next) {
      return Next && isStillThere(*Next) && !mayBeTooNew(*Next);
    };
    if (Address < Listed.Begin) {
      const Entry *Below = around(Listed.Begin).Below;
      return Listed.Begin % DriverPage &&
             !(IsSure(Below) && Listed.Begin - Below->end() <= Granule);
    }
    uint64_t Edge = Listed.end() + -Listed.end() % Granule;
    const Entry *Next = holderOf(Edge);
    return Listed.isLive() && Address >= Edge && !Listed.Padding &&
           Edge - Listed.end() < ABI::OneBasedSlack && Next && !IsSure(Next);
  }

  /// The kernel's table, or today's if that is gone.
  ABI::Surroundings around(uint64_t At) const {
    return Known.Tree.aroundIn(Version, At).value_or(Known.Tree.around(At));
  }
  const Entry *holderOf(uint64_t At) const { return around(At).holder(At); }

  /// The pointer was taken for freed, or for host memory.
  Answer ofNoObject() {
    if (std::optional<Entry> Reached = truthAt(Address))
      return Reached->IsPooled ? unsure() : correctedTo(*Reached);
    ABI::Surroundings Near = around(Address);
    const Entry *Freed = Near.holder(Address);
    if (Freed && Freed->Is != ABI::Use::Freed &&
        (Freed->IsPooled || Freed->Is == ABI::Use::FreedLongAgo))
      return unsure();
    const Entry *Listed = Freed ? Freed : Near.Above;
    if (IsInHostMemory || (Overtaken && !Freed) ||
        (Listed && Listed->Is == ABI::Use::Freed && mayBeOfOtherCode(*Listed)))
      return unsure();
    // Other code may have a part of it, but a large one takes too long to ask
    // about piece by piece.
    return within(Freed && Freed->Size > DriverPage
                      ? *Freed
                      : aligned(ABI::AllocationAlignment),
                  Believed);
  }

  /// The entry that the kernel's table has at \p At. Empty if that table is
  /// gone.
  std::optional<const Entry *> listedAt(uint64_t At) const {
    std::optional<ABI::Surroundings> Near = Known.Tree.aroundIn(Version, At);
    return Near ? std::optional(Near->holder(At)) : std::nullopt;
  }

  bool spans(const Entry *First, const Entry *Last) const {
    return First && Last && First->Begin == Range.Begin &&
           Last->end() == Range.end();
  }

  Answer ofOverrun() {
    // Bounds of another source, such as a local array or a view, are certain.
    std::optional<const Entry *> Listed = listedAt(Range.Begin);
    if (!Range.Size || (Listed && !spans(*Listed, *listedAt(Range.end() - 1))))
      return stands();
    const Entry *Then = holderOf(Range.Begin);
    if (Then && Then->Is == ABI::Use::Declared)
      return ofPart(*Then);
    bool IsInDoubt = Then && mayBeOfOtherCode(*Then);
    bool LeavesNoTrace =
        Then && (Then->IsPooled || Then->Is == ABI::Use::OfGraph);
    std::optional<const Entry *> ListedThere = listedAt(Address);
    bool WasThere = ListedThere && *ListedThere && isStillThere(**ListedThere);

    std::optional<Entry> First = truthAt(Range.Begin);
    std::optional<Entry> Last = truthAt(Range.end() - 1);
    std::optional<Entry> Reached = truthAt(Address);
    bool IsTrue = First && Last && spans(&*First, &*Last);
    if (Reached && !Range.holds(Address) && !(IsTrue && WasThere) &&
        (Range.Begin - Reached->end() <= ABI::OneBasedSlack ||
         Reached->Begin - Range.end() <= ABI::OneBasedSlack)) {
      // The pointer may be at the edge of an allocation that was not listed.
      if (LeavesNoTrace)
        return unsure();
      uint64_t Begin = std::min(Range.Begin, Reached->Begin);
      uint64_t End = std::max(Range.end(), Reached->end());
      return within(*Reached, {Address - Begin, End - Begin});
    }
    if (IsTrue && !IsInDoubt)
      return ofTrueBounds(*Last);
    if (LeavesNoTrace)
      return unsure();
    if (Reached && Reached->Begin < Range.end() && Range.Begin < Reached->end())
      return correctedTo(*Reached);
    if (IsInHostMemory && !Reached)
      return unsure();
    // Whatever the pointer is meant for, it does not reach this far.
    return within(aligned(ABI::AllocationAlignment),
                  First ? First->boundsOf(Address) : Believed);
  }

  /// An allocator tells of each change to its parts, and runs ahead of the
  /// device like a pool. So the belief was right at the launch, if its memory
  /// was.
  Answer ofPart(const Entry &Listed) const {
    auto MayBeMeant = [&](const Entry *Part) {
      return Part && Part->Begin < Range.end() && Range.Begin < Part->end() &&
             !(Range.holds(Part->Begin) && Range.holds(Part->end() - 1));
    };
    std::optional<Told> Whole = Known.askDriver(Listed.Begin);
    if (MayBeMeant(Known.Tree.find(Address)) ||
        MayBeMeant(Known.PartsOfGraphs.find(Address)) ||
        (Listed.Id && (!Whole || Whole->Id != Listed.Id)))
      return unsure();
    const Entry *Last = holderOf(Range.end() - 1);
    return ofTrueBounds(Last ? *Last : Listed);
  }

  /// Where two allocations touch, the pointer is most likely the start of the
  /// second, and a report should have the size of that.
  Answer ofTrueBounds(const Entry &Last) const {
    if (Last.Begin == Range.Begin)
      return stands();
    if (Entry First{Range.Begin, Last.Begin - Range.Begin};
        First.holds(Address))
      return within(First, Believed);
    return within({Last.Begin, Range.Begin - Last.Begin},
                  Last.boundsOf(Address));
  }

  Allocations &Known;
  PendingFrees &Pending;
  uint64_t Overtaken;
  bool HasGraphNodes;
  uint64_t Version, Address;
  Bounds Believed;
  Entry Range;
  bool IsInHostMemory;
};

Answer Allocations::answer(const ABI::Question &Asked, const Asker &From) {
  Lock Held(TreeMutex);
  // The device keeps an answer for as long as it has this version.
  Tree.retract();
  return Inquiry(*this, Asked, From).answer();
}

void Allocations::findAskedAbout(Bounds Reached, Array<Entry> &Out) const {
  Lock Held(TreeMutex);
  for (const Entry &Each : AskedAbout)
    if (Each.isLive()
            ? Reached.cause() == Cause::OutOfBounds && Each.Size &&
                  Each.Size == Reached.Size
            : Reached.cause() == Cause::Freed && Each.holds(Reached.address()))
      Out.append(Each);
}
