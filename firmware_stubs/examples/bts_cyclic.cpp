// BTS as a flight recorder: a ring in the image's own memory, behind a header, that never
// interrupts and keeps the newest branches.

#include "firmware_stubs/examples/example.hpp"

#include <algorithm>

namespace tracesim::firmware {
namespace {

constexpr u64 turns = 10'000;
constexpr u64 header_size = 100;
constexpr u8 header_byte = 0x5a;

alignas(64) std::array<u8, 8192> area;

}  // namespace

int image_main()
{
    const Capabilities cpu = discover(hardware());
    need(cpu.bts, "BTS");
    DebugStore store(hardware());
    BtsDriver bts(hardware(), store, nullptr);

    std::fill_n(area.begin(), header_size, header_byte);
    must(bts.start({.kernel = !cpu.bts_ring_filters,
                    .mode = BufferMode::cyclic,
                    .area = {.pointer = area.data(),
                             .linear = reinterpret_cast<u64>(area.data()),
                             .size = area.size(),
                             .header_size = header_size}}));
    bts.resume();
    run_in_user_mode(count_down, turns);
    bts.pause();

    // The ring has wrapped (BTS-05), so from its oldest record to the return all are the loop's.
    const RecordView records = bts.buffer().records();
    const auto record = [&](u64 number) {
        return *reinterpret_cast<const BtsRecord*>(records[number].data());
    };
    u64 first_other = 0;
    while (first_other < records.count() - 1 &&
           is_loop_branch(record(first_other).from, record(first_other).to)) {
        ++first_other;
    }
    const BufferLayout& layout = bts.buffer().layout();
    expect("offset of the first record", layout.start_offset, 128);  // DS-07
    expect("records", records.count(), (area.size() - 128) / sizeof(BtsRecord));
    expect_between("oldest records that are the loop's", first_other, layout.capacity / 2,
                   layout.capacity - 1);
    expect("the return follows them", is_loop_return(record(first_other).from) ? 1 : 0, 1);
    expect("untouched bytes of the header",
           std::count(area.begin(), area.begin() + header_size, header_byte), header_size);
    return 0;
}

}  // namespace tracesim::firmware
