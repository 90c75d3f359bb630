#pragma once

#include "platform/core/instruction/decoded.hpp"
#include "platform/core/translate/flag_code.hpp"
#include "platform/core/translate/memory_code.hpp"

namespace tracesim::x86 {

/// Emits the operation of the common instruction forms. The handlers are the reference for it.
class OperationCode {
public:
    OperationCode(Emitter& emitter, FlagCode& flags, MemoryCode& memory, const Decoded& decoded)
        : out_(emitter), flags_(flags), memory_(memory), decoded_(decoded),
          instruction_(decoded.instruction), registers_(emitter.context.cpu.registers)
    {
    }

    /// Returns false, and writes nothing, for any other form. An indirect branch sets RIP, and a
    /// conditional one is left wholly to the caller.
    bool write();

private:
    // operation_code.cpp
    bool write_integer();
    unsigned bytes_of(unsigned n) const { return decoded_.width(n) / 8; }
    host::Mem general(Gpr name) { return out_.at(registers_.general[name]); }
    host::Mem locate(unsigned n, Use use);
    void read(const host::Gp& target, const host::Mem& place);
    void read(const host::Gp& target, unsigned n);
    asmjit::Operand source(unsigned n);
    void write_back(unsigned n, const host::Mem& place, const host::Gp& value);
    bool move();
    bool extend_sign();
    bool extend_sign_into_rdx(unsigned bytes);
    bool load_address();
    bool move_if();
    bool set_if();

    // stack_code.cpp
    bool push();
    bool pop(Gpr pointer, const host::Mem& target);
    bool transfer();
    void push_from(const host::Gp& value);
    void require_canonical(const host::Gp& address);

    // arithmetic_code.cpp
    bool write_arithmetic();
    bool binary(asmjit::InstId operation, FlagSource flags, Use use);
    bool with_carry(asmjit::InstId operation);
    bool unary(asmjit::InstId operation);
    bool shift(asmjit::InstId operation, FlagSource flags);
    bool multiply();
    bool multiply_accumulator(asmjit::InstId operation, FlagSource flags);
    bool divide(bool is_signed);
    bool scan_bits(asmjit::InstId operation);
    bool test_bit();

    // host_instruction_code.cpp
    bool write_on_host();
    void load_guest_mxcsr();
    void locate_vector(unsigned n);
    void copy_to_host(unsigned n, const host::Reg& copy);
    void copy_from_host(const host::Reg& copy);

    Emitter& out_;
    FlagCode& flags_;
    MemoryCode& memory_;
    const Decoded& decoded_;
    const Instruction& instruction_;
    const Registers& registers_;
};

/// Returns the condition of a Jcc, SETcc or CMOVcc.
inline Condition condition_of(const Decoded& decoded)
{
    return static_cast<Condition>(decoded.zydis.opcode % 16);
}

}  // namespace tracesim::x86
