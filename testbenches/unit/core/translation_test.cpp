// Translated code against the interpreter, on random programs under random horizons.

#include "platform/core/decode/decoder.hpp"
#include "platform/core/timing/event_masks.hpp"
#include "testbenches/unit/core/rig.hpp"

#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <fstream>
#include <random>

namespace tracesim::test {
namespace {

using Bytes = std::vector<u8>;
using Random = std::mt19937_64;

constexpr u64 code_start = 0x7000'0000'0f80;  // Programs cross into the next page.
constexpr u64 data_frames = 8;

template <class T>
T pick(Random& random, std::initializer_list<T> choices)
{
    return choices.begin()[random() % choices.size()];
}

/// The opcodes that are written out as host code, and some that are not, as first and last.
u8 random_opcode(Random& random, unsigned map)
{
    using Range = std::pair<u8, u8>;
    static const std::array<std::vector<Range>, 4> ranges{{
        {{0x00, 0x1d},
         {0x20, 0x3d},
         {0x20, 0x3d},
         {0x50, 0x5f},
         {0x63, 0x63},
         {0x68, 0x6b},
         {0x80, 0x8d},
         {0x80, 0x8d},
         {0x98, 0x9c},
         {0x9e, 0xbf},
         {0xc0, 0xc1},
         {0xc6, 0xc9},
         {0xd0, 0xd3},
         {0xf5, 0xf9},
         {0xfe, 0xff}},
        {{0x10, 0x1f},
         {0x28, 0x2f},
         {0x31, 0x31},
         {0x40, 0x4f},
         {0x50, 0x5f},
         {0x60, 0x7f},
         {0x90, 0x9f},
         {0xa3, 0xa5},
         {0xaf, 0xbf},
         {0xc2, 0xcf},
         {0xd0, 0xfe}},
        {{0x00, 0x47}, {0x58, 0x5a}, {0x78, 0x79}, {0x8c, 0xbf}, {0xdb, 0xdf}, {0xf0, 0xf7}},
        {{0x00, 0x22}, {0x38, 0x4c}, {0x60, 0x63}, {0xf0, 0xf0}},
    }};
    const auto [first, last] = ranges[map][random() % ranges[map].size()];
    return static_cast<u8>(first + random() % (last - first + 1));
}

Bytes random_opcode(Random& random)
{
    const u8 map = pick<u8>(random, {0, 0, 0, 1, 1, 1, 1, 2, 2, 3});
    const u8 opcode = random_opcode(random, map);
    if (map != 0 && random() % 2 == 0) {
        // VEX, often with no extra source.
        return {0xc4, static_cast<u8>(random() << 5 | map),
                static_cast<u8>(random() | pick<u8>(random, {0, 0x78})), opcode};
    }
    return std::array<Bytes, 4>{
        {{opcode}, {0x0f, opcode}, {0x0f, 0x38, opcode}, {0x0f, 0x3a, opcode}}}[map];
}

Bytes random_instruction(Random& random, const x86::TimingConfig& timing)
{
    for (;;) {
        Bytes bytes;
        for (const auto& [prefix, one_in] :
             {std::pair<u8, u64>{0x67, 2}, {0x66, 4}, {0x64, 16}, {0xf2, 20}, {0xf3, 12}}) {
            bytes.insert(bytes.end(), random() % one_in == 0 ? 1 : 0, prefix);
        }
        bytes.insert(bytes.end(), random() % 2, static_cast<u8>(0x40 + random() % 16));
        std::ranges::copy(random_opcode(random), std::back_inserter(bytes));
        bytes.push_back(static_cast<u8>(random() | pick<u8>(random, {0, 0xc0})));
        while (bytes.size() < x86::longest_instruction) {
            bytes.push_back(pick<u8>(random, {0, 0, 0xff, static_cast<u8>(random())}));
        }
        const auto decoded = x86::decode(std::as_bytes(std::span(bytes)), {}, {}, timing).value();
        if ((decoded.effects & x86::Effects::executed) != 0 &&
            (decoded.effects & x86::Effects::branched) == 0) {
            bytes.resize(decoded.length);
            return bytes;
        }
    }
}

/// A double or two floats, which are often zero, denormal, infinite or not a number.
u64 random_floats(Random& random)
{
    const u64 exponents = pick<u64>(random, {0x7ff0'0000'0000'0000, 0x7f80'0000'7f80'0000});
    return pick<u64>(random, {random(), random(), random() & ~exponents, random() | exponents,
                              exponents, 0, random() % 70});
}

struct Program {
    Bytes bytes;
    std::set<u64> starts;  ///< Where it can go on after a fault.

    Program(Random& random, const x86::TimingConfig& timing)
    {
        for (int count = 0; count < 60; ++count) {
            const Bytes next = random_instruction(random, timing);
            const auto jump = static_cast<u8>(0x70 + random() % 16);
            if (random() % 4 == 0) {
                add({pick<u8>(random, {jump, jump, jump, 0xeb, 0xe3}),
                     static_cast<u8>(next.size())});
            } else if (random() % 8 == 0) {
                add(pick<Bytes>(
                    random,
                    {{0xe8, 2, 0, 0, 0, 0xeb, 1, 0xc3},                       // CALL, RET
                     {0xe8, 2, 0, 0, 0, 0xeb, 3, 0xc2, 8, 0},                 // CALL, RET 8
                     {0x48, 0x8d, 0x05, 2, 0, 0, 0, 0xff, 0xe0},              // JMP RAX
                     {0x48, 0x8d, 0x05, 4, 0, 0, 0, 0x50, 0xff, 0x14, 0x24},  // CALL [RSP]
                     {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0x80, 0xff, 0xd0}}));  // Not canonical.
            }
            add(next);
        }
        add({0x0f, 0x05});
    }

    void add(const Bytes& more)
    {
        starts.insert(code_start + bytes.size());
        bytes.insert(bytes.end(), more.begin(), more.end());
    }
};

/// A core, its memory and its units. All that can be seen of a run goes into `seen`.
class RecordedRun final : public platform::IdleUnits, public x86::Translator {
public:
    RecordedRun(const model::Profile& profile, const Program& program, u64 seed)
        : program_(program), random_(seed), memory_((data_frames + 2) * page_size),
          core_(profile, *this)
    {
        std::ranges::generate(memory_, [&] { return pick<u8>(random_, {0, 0, 0, 0x80, 0xff, 7}); });
        std::ranges::copy(program.bytes,
                          &memory_[data_frames * page_size + code_start % page_size]);
        core_.mmu().set_translator(*this);
        // Translations are made for the events that have been counted, so a run has only a few.
        using enum model::Event;
        std::generate_n(std::back_inserter(events_), random_() % 4, [&] {
            const auto any = static_cast<model::Event>(random_() % static_cast<u8>(x87_operations));
            return pick(random_, {any, any, any, micro_ops, retire_slots, branches,
                                  not_taken_branches, mispredicts, loads, code_from_l1});
        });
        lists_branches_ = random_() % 3 == 0;
        const bool has_baseline = !x86::TimingConfig(profile).flat && random_() % 4 == 0;
        if (has_baseline) {
            core_.start_baseline(false, [this](const x86::BaselineStep& step) {
                baseline_digest_ =
                    (baseline_digest_ * 31 + step.address.value) * 31 + step.cycles.value;
            });
        }
        counts_lost_slots_ = !has_baseline && random_() % 3 == 0;
    }

    std::vector<u64> run()
    {
        const u64 seed = random_();
        for (u64 round = 0; round < 260; ++round) {
            run_once(Random(seed + round % 5));
        }
        see(std::hash<std::string>{}({memory_.begin(), memory_.end()}));
        return seen_;
    }

    // Every address but the code's leads to one of a few frames, so that most accesses succeed.
    x86::Frame translate(const x86::TranslationRequest& request) override
    {
        const u64 page = request.address.value / page_size;
        const bool is_code = page - code_start / page_size < 2;
        if (request.access == x86::Access::fetch
                ? !is_code
                : is_code && request.access == x86::Access::write) {
            throw x86::Fault{x86::Vector::page_fault, 0, request.address};
        }
        const u64 frame =
            is_code ? data_frames + page - code_start / page_size : page % data_frames;
        return {{frame * page_size}, reinterpret_cast<std::byte*>(&memory_[frame * page_size])};
    }

    model::Horizon horizon() const override
    {
        model::Horizon horizon;
        horizon.cycle = core_.now() + Cycles{random_() % pick<u64>(random_, {30, 300, 30'000})};
        for (const model::Event event : events_) {
            if (random_() % 2 == 0) {
                horizon.counted |= {event};
                horizon.allowance[event] = random_() % pick<u64>(random_, {20, 300});
            }
        }
        if (counts_lost_slots_) {
            horizon.cycle = tracesim::never;
            horizon.counted |= x86::lost_slot_events;
            x86::lost_slot_events.for_each(
                [&](model::Event event) { horizon.allowance[event] = ~u64{0}; });
        }
        if (lists_branches_ && random_() % 2 == 0) {
            horizon.branches = random_() % 10;
        }
        horizon.slow_load_latency = RecordingUnits::slow_load_latency;
        return horizon;
    }

    void hand_over(const model::Tally& tally) override
    {
        model::EventCounts counts = tally.counts;
        x86::lost_slot_events.for_each(
            [&](model::Event event) { totals_[event] += std::exchange(counts[event], 0); });
        see(tally.cycle.value, tally.next_address.value, counts);
        for (const model::Branch& branch : tally.branches) {
            see(branch.cycle.value, branch.instruction, branch.from.value, branch.to.value,
                branch.taken, branch.mispredicted, branch.length, branch.kind, branch.target_ring);
        }
    }

    Cycles retire(const model::Retirement& last) override
    {
        // Translated code may give these to the tally or to the retirement behind it.
        x86::lost_slot_events.for_each(
            [&](model::Event event) { totals_[event] += last.count(event); });
        see(last.cycle.value, last.address.value, last.next_address.value,
            last.events - x86::accounted_events, totals_, last.registers.rflags,
            last.registers.general, last.registers.xmm);
        for (const std::optional<model::DataAccess>& access : {last.data, last.also_stored}) {
            if (access) {
                see(access->address.value, access->latency.value, access->source, access->locked,
                    access->loads_in_flight);
            }
        }
        return {};
    }

private:
    void run_once(Random values)
    {
        x86::Registers& registers = core_.registers();
        for (u64& value : std::span(registers.general).first(x86::no_register)) {
            value = pick<u64>(values, {values(), values() % 70, values() % (1 << 20),
                                       values() % (1 << 16) * 16, 0 - values() % 3,
                                       (u64{1} << pick(values, {7, 15, 31, 63})) - values() % 2});
        }
        for (auto* const halves : {&registers.floats.xmm, &registers.floats.ymm_high}) {
            for (x86::Xmm& half : *halves) {
                half = std::bit_cast<x86::Xmm>(
                    std::array{random_floats(values), random_floats(values)});
            }
        }
        const auto mxcsr = static_cast<u32>(values() & x86::mxcsr_bits::writable);
        registers.floats.mxcsr =
            pick(values, {x86::mxcsr_bits::initial, mxcsr | x86::mxcsr_bits::masks, mxcsr});
        registers[x86::rsp] = Rig::stack;
        registers.segment_base[x86::fs] = Rig::data;
        registers.set_rflags(values() & x86::rflags::status);
        core_.return_to_user({code_start});
        for (;;) {
            const x86::Stop stop = core_.run(1 + random_() % 200);
            see(stop.reason, stop.fault.vector, registers.rip.value, registers.rflags(),
                registers.general, registers.floats.ymm_high, registers.floats.mxcsr,
                core_.now().value, core_.instructions_retired(), core_.steps(), baseline_digest_);
            const auto next = program_.starts.upper_bound(registers.rip.value);
            if (stop.reason == x86::StopReason::system_call || next == program_.starts.end()) {
                return;
            }
            // Past a fault, and past a REP instruction that might go on for long.
            if (stop.reason != x86::StopReason::limit || registers[x86::rcx] > 70) {
                registers.rip = {*next};
            }
        }
    }

    void see(const auto&... values)
    {
        u64 digest = 0;
        ((digest = digest * 31 + std::hash<std::string_view>{}(
                                     {reinterpret_cast<const char*>(&values), sizeof values})),
         ...);
        seen_.push_back(digest);
    }

    const Program& program_;
    mutable Random random_;
    Bytes memory_;
    x86::Core core_;
    std::vector<model::Event> events_;
    bool lists_branches_ = false;
    bool counts_lost_slots_ = false;
    model::EventCounts totals_;
    u64 baseline_digest_ = 0;
    std::vector<u64> seen_;
};

bool has_translated_code()
{
    std::string maps;
    std::getline(std::ifstream("/proc/self/maps"), maps, '\0');
    return maps.find("rwxp") != std::string::npos;
}

void compare(const Rig::Settings& settings, u64 seed, bool can_translate = true)
{
    model::Profile profile = model::load_profile("skylake");
    for (const auto& [name, value] : settings) {
        profile.set(name, value);
    }
    Random random(seed);
    const Program program(random, x86::TimingConfig(profile));
    const auto run = [&](bool translates) {
        profile.set("sim.translate", translates ? "true" : "false");
        RecordedRun recorded(profile, program, seed);
        std::vector<u64> seen = recorded.run();
        EXPECT_EQ(has_translated_code(), translates && can_translate);
        return seen;
    };
    const std::vector<u64> expected = run(false);
    const std::vector<u64> seen = run(true);
    EXPECT_TRUE(seen == expected) << "seed " << seed << ", from observation "
                                  << std::ranges::mismatch(seen, expected).in1 - seen.begin();
}

/// With --gtest_repeat, each repetition takes new ones.
u64 next_seed()
{
    static u64 seed = 0;
    return ++seed;
}

TEST(TranslatedCode, DoesAndTakesWhatTheInterpreterDoes)
{
    for (int count = 0; count < 25; ++count) {
        compare({}, next_seed());
        compare(
            {{"core.micro_op_cache", "48"}, {"core.decode_queue", "8"}, {"tlb.l1_entries", "8"}},
            next_seed());
        compare({{"cache.l1d_kib", "3"},
                 {"cache.l1i_kib", "1"},
                 {"core.window", "8"},
                 {"core.width", "5"}},
                next_seed());
    }
}

TEST(TranslatedCode, DoesSoWithFlatTiming)
{
    for (int count = 0; count < 25; ++count) {
        compare({{"sim.timing", "flat"}}, next_seed());
    }
}

TEST(TranslatedCode, IsDoneWithoutWhereTheHostRefusesExecutableMemory)
{
    const auto compare_under_a_filter = [] {
        std::array<sock_filter, 6> filter{
            {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
             BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
             BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
             BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
        const sock_fprog program{filter.size(), filter.data()};
        ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
        compare({}, 1, false);
        std::_Exit(testing::Test::HasFailure() ? 1 : 0);
    };
    EXPECT_EXIT(compare_under_a_filter(), testing::ExitedWithCode(0), "");
}

// On Skylake a store is two micro-ops in one slot, and DEC with JNZ is one micro-op.
const Bytes store_loop{0x48, 0x89, 0x06,  // MOV [RSI], RAX
                       0x48, 0x01, 0xd8,  // ADD RAX, RBX
                       0xff, 0xc9,        // DEC ECX
                       0x75, 0xf6,        // JNZ
                       0xcc};             // INT3, which the core leaves to its caller.

void run_store_loop(Rig& rig, u64 turns)
{
    rig.core.registers()[x86::rcx] = turns;
    rig.core.registers()[x86::rsi] = Rig::data;
    ASSERT_EQ(rig.run_at(Rig::code).fault.vector, x86::Vector::breakpoint);
}

TEST(TranslatedCode, IsMadeWhileMicroOpsAndSlotsAreCounted)
{
    for (const char* const timing : {"full", "flat"}) {
        Rig rig(Rig::Settings{{"sim.timing", timing}});
        rig.units.next_horizon = count_everything;
        rig.put(Rig::code, store_loop);
        ASSERT_FALSE(has_translated_code());
        run_store_loop(rig, 1000);
        EXPECT_TRUE(has_translated_code());
        EXPECT_EQ(rig.units.totals[model::Event::micro_ops], 4000U);
        EXPECT_EQ(rig.units.totals[model::Event::retire_slots], 3000U);
    }
}

TEST(TranslatedCode, CountsMicroOpsInABlockThatWasTranslatedBeforeTheyWereAskedFor)
{
    Rig rig;
    rig.put(Rig::code, store_loop);
    run_store_loop(rig, 1000);
    ASSERT_TRUE(has_translated_code());
    rig.units.totals = {};
    rig.units.next_horizon = count_everything;
    run_store_loop(rig, 1000);
    EXPECT_EQ(rig.units.totals[model::Event::micro_ops], 4000U);
}

// IN brings the units up to date in the middle of the block, and then faults for want of a board.
TEST(TranslatedCode, HandsOverNoMicroOpsOfInstructionsBehindAPortAccess)
{
    Rig rig;
    rig.units.next_horizon = count_everything;
    rig.put(Rig::code, Bytes{0x01, 0xd8, 0x01, 0xd8, 0xec, 0x01, 0xd8, 0xcc});  // ADD, ADD, IN, ADD
    rig.core.registers().set_rflags(x86::rflags::io_privilege);
    for (int count = 0; count < 300; ++count) {
        ASSERT_EQ(rig.run_at(Rig::code).fault.vector, x86::Vector::general_protection);
    }
    ASSERT_TRUE(has_translated_code());
    EXPECT_EQ(rig.units.totals[model::Event::micro_ops], 600U);
}

/// Adds `step` to EAX, ECX times, in two blocks of which the second starts at `second`.
void put_loop(Rig& rig, u64 second, u8 step)
{
    rig.put(second - 4, Bytes{0xff, 0xc9, 0x78, 5, 0x83, 0xc0, step, 0xeb, 0xf7, 0x0f, 0x05});
}

u64 sum_of_loop(Rig& rig, u64 second)
{
    rig.core.registers()[x86::rax] = 0;
    rig.core.registers()[x86::rcx] = 1000;
    rig.run_at(second - 4);
    return rig.core.registers()[x86::rax];
}

// Within a page, the first block's jump is linked straight to the second.
TEST(TranslatedCode, FollowsAChangeOfABlockThatItIsLinkedTo)
{
    Rig rig;
    put_loop(rig, 0x2100, 1);
    EXPECT_EQ(sum_of_loop(rig, 0x2100), 1000U);
    for (const u8 step : Bytes{3, 7}) {
        rig.put(0x2102, Bytes{step});
        EXPECT_EQ(sum_of_loop(rig, 0x2100), 1000U * step);
    }
    rig.core.set_breakpoints({{0x2103}});
    EXPECT_EQ(sum_of_loop(rig, 0x2100), 7U);
}

TEST(TranslatedCode, FollowsAChangeOfABlockInTheNextPage)
{
    Rig rig;
    put_loop(rig, 0x2000, 1);
    put_loop(rig, 0x5000, 5);
    EXPECT_EQ(sum_of_loop(rig, 0x2000), 1000U);
    rig.put(0x2002, Bytes{3});
    EXPECT_EQ(sum_of_loop(rig, 0x2000), 3000U);
    rig.moved[0x2000] = 0x5000;
    rig.core.mmu().invalidate({0x2000}, 1);
    EXPECT_EQ(sum_of_loop(rig, 0x2000), 5000U);

    rig.core.set_breakpoints({{0x2003}});
    EXPECT_EQ(sum_of_loop(rig, 0x2000), 5U);
}

}  // namespace
}  // namespace tracesim::test
