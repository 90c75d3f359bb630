// Reads the last branches of a loop from the LBR, with and without a filter by kind.

#include "firmware_stubs/examples/example.hpp"

#include <algorithm>

namespace tracesim::firmware {
namespace {

constexpr u64 turns = 1000;

BranchStack record(LbrDriver& lbr, u32 kinds)
{
    const Error error = lbr.start({.kinds = kinds});
    need(error != Error::unsupported, "LBR with filters");
    must(error);
    lbr.resume();
    run_in_user_mode(count_down, turns);
    lbr.pause();
    BranchStack stack;
    lbr.read(stack);
    return stack;
}

u64 loop_branches(const BranchStack& stack)
{
    return std::ranges::count_if(stack.entries(), [](const BranchEntry& entry) {
        return is_loop_branch(entry.from, entry.to);
    });
}

}  // namespace

int image_main()
{
    LbrDriver lbr(hardware());

    const BranchStack conditional = record(lbr, branch_kind::conditional);
    expect("entries of the loop's branch, with only conditional ones kept",
           loop_branches(conditional), lbr.depth());

    // The way back from ring 3 ends in ring 0, and so is filtered out (LBR-06).
    const BranchStack all = record(lbr, branch_kind::any);
    expect("entries, with all kinds kept", all.size, lbr.depth());
    expect("the newest is the return", is_loop_return(all.slots[0].from) ? 1 : 0, 1);
    expect("entries of the loop's branch", loop_branches(all), lbr.depth() - 1);
    return 0;
}

}  // namespace tracesim::firmware
