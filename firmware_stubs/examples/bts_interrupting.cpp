// BTS that loses nothing: a PMI comes before the buffer is full, and the handler empties it.

#include "firmware_stubs/examples/example.hpp"

namespace tracesim::firmware {
namespace {

constexpr u64 turns = 20'000;

class Tally final : public BtsSink {
public:
    void branches(std::span<const BtsRecord> records, bool full) override
    {
        for (const BtsRecord& record : records) {
            loop_branches += is_loop_branch(record.from, record.to) ? 1 : 0;
            returns += is_loop_return(record.from) ? 1 : 0;
        }
        overruns += full ? 1 : 0;
    }

    u64 loop_branches = 0;
    u64 returns = 0;
    u64 overruns = 0;
};

}  // namespace

int image_main()
{
    const Capabilities cpu = discover(hardware());
    need(cpu.bts, "BTS");
    Tally tally;
    DebugStore store(hardware());
    BtsDriver bts(hardware(), store, &tally);
    auto handler = [&] { handle_pmi(hardware(), nullptr, nullptr, &bts); };
    on_pmi(handler);

    must(bts.start({.kernel = !cpu.bts_ring_filters, .mode = BufferMode::interrupting}));
    bts.resume();
    run_in_user_mode(count_down, turns);
    bts.pause();

    // Only taken branches are stored (BTS-01), and the last turn's is not.
    expect("records of the loop's branch", tally.loop_branches, turns - 1);
    expect("records of its return", tally.returns, 1);
    expect("times that the buffer was full", tally.overruns, 0);
    const u64 fills = turns / bts.buffer().layout().capacity;
    expect_between("interrupts", pmi_count(), fills, 2 * fills);
    return 0;
}

}  // namespace tracesim::firmware
