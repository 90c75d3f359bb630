// Flag control, hints, and the instructions that ask something of the processor or the kernel.

#include "model/profiles/profile.hpp"
#include "platform/core/semantics/instruction_set.hpp"
#include "platform/core/semantics/operands.hpp"
#include "platform/core/semantics/stack.hpp"
#include "platform/core/system/extensions.hpp"
#include "platform/randomness.hpp"

namespace tracesim::x86 {

namespace {

void no_operation(Cpu& /*cpu*/, const Instruction& /*instruction*/) {}

/// Every hint brings its line into L1, and counts as a load. One that would fault does nothing.
void prefetch(Cpu& cpu, const Instruction& instruction)
{
    const LinearAddress address = linear_address(cpu, instruction);
    const Frame* const known = cpu.mmu.cached_frame(address, 1, Access::read);
    if (const auto physical = known != nullptr ? known->address + address.page_offset()
                                               : cpu.mmu.prefetchable(address)) {
        cpu.effects.load = {address, *physical};
        cpu.effects.bits |= Effects::loaded;
    }
}

/// CLFLUSH needs the right to read its line.
void flush_line(Cpu& cpu, const Instruction& instruction)
{
    u8 unused = 0;
    cpu.environment.flush_line(cpu.mmu.read_value(linear_address(cpu, instruction), unused));
}

template <bool value>
void set_carry(Cpu& cpu, const Instruction& /*instruction*/)
{
    cpu.registers.flags.set_carry(value);
}

void complement_carry(Cpu& cpu, const Instruction& /*instruction*/)
{
    cpu.registers.flags.set_carry(!cpu.registers.flags.carry());
}

template <bool down>
void set_direction(Cpu& cpu, const Instruction& /*instruction*/)
{
    u64& flags = cpu.registers.control_flags;
    flags = down ? flags | rflags::direction : flags & ~rflags::direction;
}

void load_flags_into_ah(Cpu& cpu, const Instruction& /*instruction*/)
{
    write_register(cpu, ah_offset, static_cast<u8>(cpu.registers.rflags()));
}

void store_ah_into_flags(Cpu& cpu, const Instruction& /*instruction*/)
{
    const u64 overflow = cpu.registers.flags.bits() & rflags::overflow;
    cpu.registers.flags = StatusFlags::from_bits(overflow | read_register<u8>(cpu, ah_offset));
}

template <class T>
void push_flags(Cpu& cpu, const Instruction& /*instruction*/)
{
    Stack stack(cpu);
    stack.push(static_cast<T>(cpu.registers.rflags()));
    stack.commit();
}

template <class T>
void pop_flags(Cpu& cpu, const Instruction& /*instruction*/)
{
    Stack stack(cpu);
    cpu.registers.load_flags(stack.pop<T>(), cpu.mmu.ring());
    stack.commit();
    cpu.effects.bits |= Effects::attention;  // TF or IF may have changed.
}

void identify(Cpu& cpu, const Instruction& /*instruction*/)
{
    Registers& registers = cpu.registers;
    const auto result =
        cpu.environment.cpuid(static_cast<u32>(registers[rax]), static_cast<u32>(registers[rcx]));
    registers[rax] = result.eax;
    registers[rbx] = result.ebx;
    registers[rcx] = result.ecx;
    registers[rdx] = result.edx;
}

void read_time_stamp(Cpu& cpu, const Instruction& /*instruction*/)
{
    if ((cpu.system.cr4 & cr4::time_stamp_disable) != 0) {
        require_ring_0(cpu);
    }
    cpu.registers.set_edx_and_eax(cpu.environment.time_stamp());
}

void read_time_stamp_and_processor(Cpu& cpu, const Instruction& instruction)
{
    read_time_stamp(cpu, instruction);
    cpu.registers[rcx] = cpu.system.tsc_aux;
}

/// The SplitMix64 sequence of the run's seed, whose whole state is a count that a saved machine
/// keeps.
u64 draw_from_seed(Cpu& cpu)
{
    u64 bits = cpu.profile.seed() + ++cpu.system.random_draws * 0x9e37'79b9'7f4a'7c15;
    bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
    bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
    return bits ^ bits >> 31;
}

/// RDRAND and RDSEED always succeed.
template <class T>
void read_random(Cpu& cpu, const Instruction& instruction)
{
    u64 bits = 0;
    if (cpu.has_host_randomness) {
        platform::fill_with_host_randomness(std::as_writable_bytes(std::span(&bits, 1)));
    } else {
        bits = draw_from_seed(cpu);
    }
    Register<T, 0>::write(cpu, instruction, static_cast<T>(bits));
    cpu.registers.flags = StatusFlags::from_bits(rflags::carry);
}

template <class T, Segment segment, bool writes>
void access_segment_base(Cpu& cpu, const Instruction& instruction)
{
    if ((cpu.system.cr4 & cr4::segment_base_access) == 0) {
        throw Fault{Vector::invalid_opcode};
    }
    u64& base = cpu.registers.segment_base[segment];
    if constexpr (writes) {
        const LinearAddress value{Register<T, 0>::read(cpu, instruction)};
        if (!is_canonical(value)) {
            throw Fault{Vector::general_protection};
        }
        base = value.value;
    } else {
        Register<T, 0>::write(cpu, instruction, static_cast<T>(base));
    }
}

template <Segment segment, bool writes>
Handler bind_segment_base(Decoded& decoded)
{
    return decoded.width(0) == 64 ? &access_segment_base<u64, segment, writes>
                                  : &access_segment_base<u32, segment, writes>;
}

// PT-110
template <class Source>
void write_to_trace(Cpu& cpu, const Instruction& instruction)
{
    if (!has_ptwrite(cpu.profile)) {
        throw Fault{Vector::invalid_opcode};
    }
    cpu.system_effects.ptwrite = {Source::read(cpu, instruction),
                                  sizeof(typename Source::Value) == sizeof(u64)};
    cpu.effects.bits |= Effects::attention;
}

Handler bind_write_to_trace(Decoded& decoded)
{
    return with_lone_operand(decoded, []<class Source>(Source) { return &write_to_trace<Source>; });
}

[[noreturn]] void software_interrupt(Cpu& /*cpu*/, const Instruction& instruction)
{
    throw Fault{.vector = static_cast<Vector>(instruction.immediate),
                .software_length = instruction.length};
}

template <Vector vector>
Handler bind_one_byte_interrupt(Decoded& decoded)
{
    decoded.instruction.immediate = static_cast<u64>(vector);
    decoded.ends_block = true;
    return &software_interrupt;
}

[[noreturn]] void undefined(Cpu& /*cpu*/, const Instruction& /*instruction*/)
{
    throw Fault{Vector::invalid_opcode};
}

}  // namespace

void add_system(InstructionSet& set)
{
    set.add({ZYDIS_MNEMONIC_NOP, ZYDIS_MNEMONIC_PAUSE, ZYDIS_MNEMONIC_LFENCE, ZYDIS_MNEMONIC_MFENCE,
             ZYDIS_MNEMONIC_SFENCE},
            always<no_operation>);
    set.add({ZYDIS_MNEMONIC_PREFETCH, ZYDIS_MNEMONIC_PREFETCHNTA, ZYDIS_MNEMONIC_PREFETCHT0,
             ZYDIS_MNEMONIC_PREFETCHT1, ZYDIS_MNEMONIC_PREFETCHT2, ZYDIS_MNEMONIC_PREFETCHW,
             ZYDIS_MNEMONIC_PREFETCHWT1},
            always<prefetch>);
    set.add({ZYDIS_MNEMONIC_CLFLUSH, ZYDIS_MNEMONIC_CLFLUSHOPT}, always<flush_line>);
    set.add(ZYDIS_MNEMONIC_CLC, always<set_carry<false>>);
    set.add(ZYDIS_MNEMONIC_STC, always<set_carry<true>>);
    set.add(ZYDIS_MNEMONIC_CMC, always<complement_carry>);
    set.add(ZYDIS_MNEMONIC_CLD, always<set_direction<false>>);
    set.add(ZYDIS_MNEMONIC_STD, always<set_direction<true>>);
    set.add(ZYDIS_MNEMONIC_LAHF, always<load_flags_into_ah>);
    set.add(ZYDIS_MNEMONIC_SAHF, always<store_ah_into_flags>);
    set.add(ZYDIS_MNEMONIC_PUSHF, always<push_flags<u16>>);
    set.add(ZYDIS_MNEMONIC_PUSHFD, always<push_flags<u32>>);
    set.add(ZYDIS_MNEMONIC_PUSHFQ, always<push_flags<u64>>);
    set.add(ZYDIS_MNEMONIC_POPF, always<pop_flags<u16>>);
    set.add(ZYDIS_MNEMONIC_POPFD, always<pop_flags<u32>>);
    set.add(ZYDIS_MNEMONIC_POPFQ, always<pop_flags<u64>>);
    set.add(ZYDIS_MNEMONIC_CPUID, always<identify>);
    set.add(ZYDIS_MNEMONIC_RDTSC, always<read_time_stamp>);
    set.add(ZYDIS_MNEMONIC_RDTSCP, always<read_time_stamp_and_processor>);
    set.add({ZYDIS_MNEMONIC_RDRAND, ZYDIS_MNEMONIC_RDSEED}, [](Decoded& decoded) {
        return with_wide_width(decoded.width(0), []<class T>(T) { return &read_random<T>; });
    });
    set.add(ZYDIS_MNEMONIC_RDFSBASE, bind_segment_base<fs, false>);
    set.add(ZYDIS_MNEMONIC_RDGSBASE, bind_segment_base<gs, false>);
    set.add(ZYDIS_MNEMONIC_WRFSBASE, bind_segment_base<fs, true>);
    set.add(ZYDIS_MNEMONIC_WRGSBASE, bind_segment_base<gs, true>);
    set.add(ZYDIS_MNEMONIC_PTWRITE, bind_write_to_trace);
    set.add(ZYDIS_MNEMONIC_INT, always<software_interrupt>);
    set.add(ZYDIS_MNEMONIC_INT1, bind_one_byte_interrupt<Vector::debug>);
    set.add(ZYDIS_MNEMONIC_INT3, bind_one_byte_interrupt<Vector::breakpoint>);
    set.add({ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1, ZYDIS_MNEMONIC_UD2}, always<undefined>);
    set.add(ZYDIS_MNEMONIC_RSM, always<undefined>);  // The core is never in SMM.
}

}  // namespace tracesim::x86
