// The expected figures are Skylake's published ones: IMUL takes 3 cycles and starts once a cycle,
// four micro-ops issue in a cycle, and a load takes 4, 12 or 44 cycles from L1, L2 or L3.

#include "model/profiles/core_parameters.hpp"
#include "platform/core/timing/branch_predictor.hpp"
#include "platform/core/timing/cache.hpp"
#include "support/text/input_error.hpp"
#include "testbenches/unit/core/rig.hpp"

#include <gtest/gtest.h>

#include <random>

extern "C" const tracesim::u32 dependent_multiplies[], independent_multiplies[], forty_slots[],
    chase_pointers[], read_a_line_a_turn[], branch_on_each_byte[], flush_and_chase[],
    shuffles_beside_logic[], fused_chain_across_lanes[], wide_divisions[], gathers[],
    identify_beside_nops[];

namespace tracesim::test {
namespace {

using model::Event;

/// Links the lines of that many bytes in a ring, and times the second lap and those after it.
double cycles_a_link(u64 size)
{
    Rig rig({{"cache.prefetchers_off", "15"}, {"cache.l3_replacement", "lru"}}, size);
    rig.link_lines(size);
    rig.run(*chase_pointers, size / 64);
    return rig.cycles_a_turn(*chase_pointers);
}

TEST(Timing, AChainRunsAtItsLatency)
{
    Rig rig;
    EXPECT_NEAR(rig.cycles_a_turn(*dependent_multiplies), 30, 0.1);
}

TEST(Timing, IndependentWorkRunsAtItsPortsThroughput)
{
    Rig rig;
    EXPECT_NEAR(rig.cycles_a_turn(*independent_multiplies), 10, 0.1);
}

TEST(Timing, TheWidthBoundsEverythingAndADecrementFusesWithItsBranch)
{
    Rig four_wide;
    Rig two_wide(Rig::Settings{{"core.width", "2"}});
    EXPECT_NEAR(four_wide.cycles_a_turn(*forty_slots), 10, 0.1);
    EXPECT_NEAR(two_wide.cycles_a_turn(*forty_slots), 20, 0.1);
}

TEST(Timing, VectorWorkOfDifferentKindsSharesThreePorts)
{
    Rig rig;
    EXPECT_NEAR(rig.cycles_a_turn(*shuffles_beside_logic), 4, 0.1);
}

// The figures are those of llvm-mca's Skylake.
TEST(Timing, AvxWaitsForItsThirdOperandAndPaysForItsSecondLane)
{
    Rig rig;
    EXPECT_NEAR(rig.cycles_a_turn(*fused_chain_across_lanes), 4 + 3 + 4, 0.1);
    EXPECT_NEAR(rig.cycles_a_turn(*wide_divisions), 8, 0.1);
    EXPECT_NEAR(rig.cycles_a_turn(*gathers), 4, 0.3);
}

TEST(Timing, NothingOverlapsASerialisingInstruction)
{
    Rig rig;
    EXPECT_NEAR(rig.cycles_a_turn(*identify_beside_nops, 1000), 100 + 200 / 4.0, 5);
}

TEST(Timing, AFlushedLineComesFromMemoryAgain)
{
    Rig rig;
    rig.units.next_horizon = count_everything;
    std::memcpy(&rig.memory[Rig::data], &Rig::data, sizeof(Rig::data));
    EXPECT_NEAR(rig.cycles_a_turn(*flush_and_chase, 1000), 220, 1);
    EXPECT_EQ(rig.units.totals[Event::loads], 1000U);
    EXPECT_EQ(rig.units.totals[Event::load_l3_misses], 1000U);
}

// Shared mappings lie above 1 TiB, and a ChampSim trace has linear addresses for physical ones.
TEST(Timing, ACacheTellsApartLinesThatDifferOnlyInAHighBit)
{
    for (unsigned bit = 26; bit < 42; ++bit) {
        x86::Cache cache({.lines = 64, .ways = 4});
        EXPECT_FALSE(cache.access(5));
        EXPECT_FALSE(cache.access(5 + (u64{1} << bit))) << "bit " << bit;
        EXPECT_TRUE(cache.access(5));
    }
}

TEST(Timing, ThePredictorCanBeMadeToForget)
{
    x86::BranchPredictor predictor{x86::TimingConfig(model::load_profile("skylake"))};
    const LinearAddress jump{0x1000};
    EXPECT_FALSE(predictor.predict_target(jump, {0x2000}));
    EXPECT_TRUE(predictor.predict_target(jump, {0x2000}));
    predictor.flush();
    EXPECT_FALSE(predictor.predict_target(jump, {0x2000}));
}

TEST(Timing, FlatIsOneCycleAnInstruction)
{
    Rig rig(Rig::Settings{{"sim.timing", "flat"}});
    rig.run(*dependent_multiplies, 100);
    EXPECT_EQ(rig.core.now().value, 100U * 12 + 1);
}

TEST(Timing, PointerChasingShowsEachLevelsLatency)
{
    EXPECT_NEAR(cycles_a_link(16 << 10), 4, 0.1);
    EXPECT_NEAR(cycles_a_link(128 << 10), 12, 0.1);
    EXPECT_NEAR(cycles_a_link(2 << 20), 44, 0.5);
    EXPECT_NEAR(cycles_a_link(16 << 20), 220, 1);
}

TEST(Timing, IndependentMissesOverlapAsFarAsThereAreFillBuffers)
{
    Rig rig(Rig::Settings{{"cache.memory_latency", "200"},
                          {"cache.fill_buffers", "10"},
                          {"cache.prefetchers_off", "15"}});
    rig.units.next_horizon = count_everything;
    EXPECT_NEAR(rig.cycles_a_turn(*read_a_line_a_turn, 6400), 20, 0.5);
    EXPECT_EQ(rig.units.totals[Event::load_l3_misses], 6400U);
    EXPECT_EQ(rig.units.totals[Event::load_tlb_misses], 100U);
}

TEST(Timing, APatternIsLearnedAndCoinTossesAreNot)
{
    constexpr u64 turns = 10'000;
    Rig pattern;
    Rig tosses;
    std::mt19937_64 random(3);
    for (u64 n = 0; n < turns; ++n) {
        pattern.memory[Rig::data + n] = n % 3 == 0 ? 1 : 0;
        tosses.memory[Rig::data + n] = static_cast<u8>(random());
    }
    pattern.units.next_horizon = tosses.units.next_horizon = count_everything;
    const double extra =
        tosses.cycles_a_turn(*branch_on_each_byte) - pattern.cycles_a_turn(*branch_on_each_byte);

    EXPECT_LT(pattern.units.totals[Event::mispredicts], turns / 100);
    EXPECT_NEAR(static_cast<double>(tosses.units.totals[Event::mispredicts]) / turns, 0.5, 0.03);
    EXPECT_GT(extra,
              0.4 * static_cast<double>(tosses.profile.get(parameter::core_mispredict_penalty)));
}

TEST(Timing, ACacheThatItsWaysDoNotDivideIsRefused)
{
    EXPECT_THROW(Rig(Rig::Settings{{"cache.l2_ways", "7"}}), InputError);
}

}  // namespace
}  // namespace tracesim::test
