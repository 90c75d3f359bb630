#include "platform/core/core.hpp"

#include "platform/core/decode/decoder.hpp"
#include "platform/core/engine.hpp"

namespace tracesim::x86 {

namespace {

std::vector<std::byte> bytes_at_rip(Cpu& cpu)
{
    const LinearAddress start = cpu.registers.rip;
    std::vector<std::byte> bytes;
    try {
        for (LinearAddress address = start; address - start < longest_instruction; address += 1) {
            bytes.push_back(cpu.mmu.fetch(address).host[address.page_offset()]);
        }
    } catch (const Fault&) {
        // The code ends here, and the instruction may well be shorter than that.
    }
    return bytes;
}

}  // namespace

Core::Core(const model::Profile& profile, model::RetirementInterface& units, Core* neighbour)
    : engine_(std::make_unique<Engine>(profile, units,
                                       neighbour != nullptr ? neighbour->engine_.get() : nullptr))
{
}

Core::~Core() = default;

Registers& Core::registers()
{
    return engine_->cpu().registers;
}

Mmu& Core::mmu()
{
    return engine_->cpu().mmu;
}

void Core::set_system_call_entry(LinearAddress entry)
{
    engine_->cpu().system.lstar = entry.value;
    engine_->cpu().system.tsc_aux = engine_->timing().seat.processor;
}

void Core::use_host_randomness()
{
    engine_->cpu().has_host_randomness = true;
}

void Core::watch_instructions(InstructionWatcher watcher)
{
    engine_->watch_instructions(std::move(watcher));
}

void Core::start_baseline(bool wants_events, BaselineWatcher watcher)
{
    engine_->start_baseline(wants_events, std::move(watcher));
}

Cycles Core::baseline_now() const
{
    return engine_->baseline_now();
}

void Core::watch_stream(StreamWatcher& watcher)
{
    engine_->watch_stream(watcher);
}

void Core::supply_instructions(InstructionSupplier& supplier)
{
    engine_->supply_instructions(supplier);
}

void Core::skip(u64 instructions)
{
    engine_->set_skip(instructions);
}

void Core::stop_skipping()
{
    engine_->set_skip(std::nullopt);
}

Stop Core::run(u64 instructions, const StopConditions& until)
{
    return engine_->run(instructions, until);
}

void Core::start_on(Board& board, const CoreState& state)
{
    engine_->start_on(board, state);
}

CoreState Core::state() const
{
    const Cpu& cpu = engine_->cpu();
    return {cpu.registers, cpu.system, cpu.mmu.cr3(), cpu.mmu.ring(), now()};
}

const SystemRegisters& Core::system() const
{
    return engine_->cpu().system;
}

bool Core::accepts_nmi() const
{
    return engine_->accepts_nmi();
}

bool Core::accepts_interrupts() const
{
    return engine_->accepts_interrupts();
}

bool Core::raise(const Fault& fault)
{
    return engine_->take({fault});
}

bool Core::take_nmi()
{
    engine_->cpu().system.nmi_blocked = true;
    return take_interrupt(static_cast<u8>(Vector::nmi));
}

bool Core::take_interrupt(u8 vector)
{
    return engine_->take({.cause = {static_cast<Vector>(vector)}, .is_external = true});
}

std::optional<PhysicalAddress> Core::look_up(LinearAddress address, Access access) const
{
    return engine_->page_walker().look_up(address, access);
}

void Core::set_watchpoints(std::vector<Watchpoint> watchpoints)
{
    engine_->set_watchpoints(std::move(watchpoints));
}

u64 Core::take_watchpoint_hits()
{
    return engine_->take_watchpoint_hits();
}

void Core::set_breakpoints(std::set<LinearAddress> addresses)
{
    engine_->set_breakpoints(std::move(addresses));
}

LinearAddress Core::current_instruction() const
{
    return engine_->current_instruction();
}

void Core::enter_kernel(LinearAddress handler, const Fault& cause)
{
    engine_->enter_kernel(handler, cause);
}

void Core::return_to_user(LinearAddress target, bool by_iret)
{
    engine_->return_to_user(target, by_iret);
}

void Core::spend(Cycles cycles)
{
    engine_->spend(cycles);
}

void Core::spend_on_tracing(Cycles cycles)
{
    engine_->spend_on_tracing(cycles);
}

void Core::write_page(PhysicalAddress page)
{
    engine_->write_page(page);
}

Cycles Core::now() const
{
    return engine_->now();
}

u64 Core::instructions_retired() const
{
    return engine_->instructions_retired();
}

u64 Core::steps() const
{
    return engine_->steps();
}

model::CpuidResult Core::cpuid(u32 leaf, u32 subleaf) const
{
    return engine_->cpuid(leaf, subleaf);
}

model::EventSet Core::unmodelled_events() const
{
    const model::EventSet timed =
        mispredict_events | timed_load_events | miss_events | accounted_events;
    return engine_->timing().flat ? timed : model::EventSet{};
}

std::string Core::describe_instruction()
{
    return disassemble(bytes_at_rip(engine_->cpu()), registers().rip, engine_->cpu().mode);
}

std::optional<std::string> Core::describe_missing_extension(const Fault& fault)
{
    if (fault.vector != Vector::invalid_opcode) {
        return std::nullopt;
    }
    const auto name = missing_extension(bytes_at_rip(engine_->cpu()), engine_->cpu().mode);
    if (!name) {
        return std::nullopt;
    }
    return describe_instruction() + " raises #UD, since the simulated CPU has no " + *name;
}

}  // namespace tracesim::x86
