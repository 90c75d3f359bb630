#pragma once

#include "platform/core/core.hpp"
#include "platform/core/decode/block_cache.hpp"
#include "platform/core/state/cpu.hpp"
#include "platform/core/tally_keeper.hpp"
#include "platform/core/twin.hpp"

namespace tracesim::x86 {

/// The run loop: executes, times, and tells the units. Core documents what its members do.
class Engine final : public Environment {
public:
    Engine(const model::Profile& profile, platform::UnitPorts& units);

    Cpu& cpu() { return cpu_; }
    const TimingConfig& timing() const { return timing_; }
    Cycles now() const { return pipeline_.now(); }
    u64 instructions_retired() const { return pipeline_.steps() - unfinished_parts_; }

    void watch_instructions(InstructionWatcher watcher);
    void start_twin(TwinWatcher watcher)
    {
        twin_ = std::make_unique<Twin>(timing_, std::move(watcher));
    }
    Cycles twin_now() const { return twin_ ? twin_->pipeline().now() : Cycles{}; }
    void watch_stream(StreamWatcher& watcher) { stream_ = &watcher; }
    void supply_instructions(InstructionSupplier& supplier) { blocks_.replace_by(supplier); }
    Stop run(u64 instructions);
    void spend(Cycles cycles);
    void spend_observing(Cycles cycles);

    void enter_kernel(LinearAddress handler, const Fault& cause);
    void return_to_user(LinearAddress target, bool by_iret);

    model::CpuidResult cpuid(u32 leaf, u32 subleaf) const override;
    u64 time_stamp() const override { return now().value; }
    void flush_line(PhysicalAddress address) override;

private:
    /// Where the loop must stop at the latest.
    struct Bounds {
        u64 steps = 0;
        Ticks ticks = 0;
        u32 effects = 0;  ///< An instruction with one of these goes to `add_to_tally`.
    };

    void run_to_horizon(u64 most_steps);
    template <bool flat, bool watched>
    [[gnu::noinline]] const Instruction& execute(Bounds bounds);
    const Instruction* first_instruction();
    bool add_to_tally(const Instruction& instruction);
    void hand_over_tally(u64 instructions, Cycles cycle, LinearAddress next_address);
    void retire_exactly(const Instruction& instruction);
    model::Retirement transfer(model::BranchKind kind, LinearAddress target, Ring ring,
                               u8 software_length);
    void deliver(model::Retirement& retirement);
    model::EventSet events_of(const Instruction& instruction);
    model::Branch branch_of(const Instruction& instruction) const;

    const model::Profile& profile_;
    platform::UnitPorts& units_;
    TimingConfig timing_;
    bool step_by_step_;
    InstructionWatcher watcher_;
    Cpu cpu_;
    BlockCache blocks_;
    Pipeline pipeline_;
    std::unique_ptr<Twin> twin_;
    StreamWatcher* stream_ = nullptr;
    TallyKeeper tally_;
    Ring ring_ = Ring::kernel;  ///< In which the current stretch of instructions began.
    u64 unfinished_parts_ = 0;
    Cycles slow_load_latency_ = never;
    std::optional<model::RegisterState> registers_before_;  ///< Only if the units asked.

    /// The rest of the block in which the loop last stopped, and BlockCache::version at the time.
    const Instruction* resume_at_ = nullptr;
    u64 resume_version_ = 0;
};

}  // namespace tracesim::x86
