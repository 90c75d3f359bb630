#pragma once

#include "platform/core/core.hpp"
#include "platform/core/cpu/cpu.hpp"
#include "platform/core/decode/block_cache.hpp"
#include "platform/core/memory/huge_pages.hpp"
#include "platform/core/package.hpp"
#include "platform/core/system/interrupts.hpp"
#include "platform/core/system/page_walker.hpp"
#include "platform/core/timing/baseline_pipeline.hpp"
#include "platform/core/translate/translation_cache.hpp"

#include <exception>

namespace tracesim::x86 {

/// The run loop. It executes instructions, times them and reports them to the units. Its public
/// members are documented in Core.
class Engine final : public Environment {
public:
    Engine(const model::Profile& profile, model::RetirementInterface& units, Engine* neighbour);

    static void* operator new(std::size_t /*size*/)
    {
        return HugePageAllocator<Engine>().allocate(1);
    }
    static void operator delete(void* memory)
    {
        HugePageAllocator<Engine>().deallocate(static_cast<Engine*>(memory), 1);
    }

    Cpu& cpu() { return cpu_; }
    const TimingConfig& timing() const { return timing_; }
    Cycles now() const { return pipeline_.now(); }
    u64 steps() const { return pipeline_.steps(); }
    u64 instructions_retired() const { return pipeline_.steps() - unfinished_parts_; }

    void watch_instructions(InstructionWatcher watcher);
    void start_baseline(bool wants_events, BaselineWatcher watcher)
    {
        translations_.add_baseline(baseline_.emplace(timing_, cpu_.mmu, package_->baseline_caches,
                                                     package_->caches, pipeline_, wants_events,
                                                     std::move(watcher)));
    }
    Cycles baseline_now() const { return baseline_ ? baseline_->now() : Cycles{}; }
    void watch_stream(StreamWatcher& watcher) { stream_ = &watcher; }
    void supply_instructions(InstructionSupplier& supplier) { blocks_.set_supplier(supplier); }
    void set_skip(std::optional<u64> instructions);
    Stop run(u64 instructions, const StopConditions& until);
    void spend(Cycles cycles);
    void spend_on_tracing(Cycles cycles);
    void write_page(PhysicalAddress page);

    void enter_kernel(LinearAddress handler, const Fault& cause);
    void return_to_user(LinearAddress target, bool by_iret);

    // These are defined in engine_on_board.cpp.
    void start_on(Board& board, const CoreState& state);
    bool accepts_nmi() const;
    bool accepts_interrupts() const;
    bool take(const InterruptEvent& event);
    void set_breakpoints(std::set<LinearAddress> addresses);
    void set_watchpoints(std::vector<Watchpoint> watchpoints);
    u64 take_watchpoint_hits() { return std::exchange(debugger_hits_, 0); }
    const PageWalker& page_walker() const { return page_walker_.value(); }
    LinearAddress current_instruction() const { return current_address_; }
    void breakpoints_changed() override;
    bool has_board() const override { return board_ != nullptr; }
    Board& board() override;

    void flush_branch_predictor() override;
    model::CpuidResult cpuid(u32 leaf, u32 subleaf) const override;
    u64 time_stamp() override;
    void flush_line(PhysicalAddress address) override;

private:
    /// Where the loop must stop at the latest.
    struct Bounds {
        u64 last_step = 0;
        Ticks ticks = 0;
        Cycles deadline;  ///< That of the units, which `ticks` does not pass.
        u32 effects = 0;  ///< An instruction with one of these goes to `add_to_tally`.
    };

    void for_each_pipeline(auto visit)
    {
        visit(pipeline_);
        if (baseline_) {
            visit(baseline_->pipeline());
        }
    }

    Stop run_turn(u64 instructions, const StopConditions& until);
    void end_turn(Cycles cycle);
    std::optional<Stop> run_until_attention(u64 max_steps, Cycles until);
    std::optional<Stop> check_breakpoint(bool resumes);
    bool traps_on_branches_only();
    void run_to_horizon(u64 max_steps, Cycles until);
    void follow_system_registers();
    Ring traced_ring() const { return cpu_.mmu.ring() == Ring::kernel ? Ring::kernel : Ring::user; }
    void start_tally();
    void flush_tally(LinearAddress next_address);
    void hand_over_tally(u64 instructions, Cycles cycle, LinearAddress next_address);

    // These are defined in engine_loop.cpp.
    template <bool flat, bool watched>
    [[gnu::noinline]] const Instruction& execute();
    void call_handler(const Instruction& instruction);
    template <bool flat, bool watched>
    void time(const Instruction& instruction);
    bool is_within_bounds(const Instruction& instruction, model::EventSet already_counted);
    bool can_translate_watched();
    template <bool flat>
    void catch_up(Pipeline::Cursor cursor);
    void settle_waits(bool on_last_instruction);
    const Instruction* rest_of_block();
    template <bool flat>
    const TranslatedRun& run_translated(const Block& block);
    template <bool flat>
    Progress retire_for_translation(const Instruction& instruction);
    template <bool flat>
    static Helpers helpers();
    bool add_to_tally(const Instruction& instruction, model::EventSet already_counted);
    void uncount_rest_of_block(const Instruction* first);
    model::EventSet events_of(const Instruction& instruction);
    model::Branch branch_of(const Instruction& instruction) const;

    // These are defined in engine_retirements.cpp.
    static void copy_for_pebs(const Registers& from, model::RegisterState& to);
    void report_retirement(const Instruction& instruction);
    model::Retirement transfer(model::BranchKind kind, LinearAddress from, u8 software_length);
    void report_interrupt(LinearAddress from, const Fault& cause);
    void deliver(model::Retirement& retirement);

    model::RetirementInterface& units_;
    TimingConfig timing_;
    std::shared_ptr<Package> package_;
    Cycles quantum_;
    Cycles end_of_turn_ = never;
    bool step_by_step_;
    InstructionWatcher watcher_;
    Cpu cpu_;
    BlockCache blocks_;
    Pipeline pipeline_;
    TallyBuilder tally_;
    TranslationCache translations_;
    bool translates_;
    std::exception_ptr thrown_;  ///< What a handler threw while translated code was calling it.
    const Instruction* helper_instruction_ = nullptr;  ///< The last that Helpers::interpret ran.
    /// Whether the tally has the static events of all of the translated block that is running.
    bool is_block_counted_ = false;
    Bounds bounds_;
    std::optional<BaselinePipeline> baseline_;
    StreamWatcher* stream_ = nullptr;
    u64 steps_before_tally_ = 0;
    u64 instructions_before_tally_ = 0;
    LinearAddress current_address_;

    // What the units were last told.
    Ring ring_ = Ring::kernel;
    bool interrupt_flag_ = false;
    model::CodeMode code_mode_ = model::CodeMode::bits64;

    Board* board_ = nullptr;
    bool accessed_board_ = false;
    bool entry_needs_attention_ = false;  ///< For example, an interrupt's frame hit a watchpoint.
    std::optional<PageWalker> page_walker_;
    std::set<LinearAddress> debugger_breakpoints_;
    std::vector<Watchpoint> debugger_watchpoints_;
    u64 debugger_hits_ = 0;

    /// The last instruction is fused with the next, so nothing may interrupt before that retires.
    bool is_within_pair_ = false;
    u64 end_of_skip_ = ~u64{0};
    u64 unfinished_parts_ = 0;
    Cycles slow_load_latency_ = never;
    std::optional<model::RegisterState> registers_before_;  ///< Kept only if the units asked.

    /// The rest of the block in which the loop last stopped, and BlockCache::version at the time.
    const Instruction* resume_at_ = nullptr;
    std::pair<u64, u64> resume_version_;
};

}  // namespace tracesim::x86
