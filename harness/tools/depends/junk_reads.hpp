#pragma once

#include <set>

#include "harness/engines/address_table.hpp"
#include "harness/engines/operands.hpp"
#include "harness/tools/depends/areas.hpp"
#include "harness/tools/depends/byte_set.hpp"
#include "lifter/isa/register_effect.hpp"

namespace podlift::harness {

// Tells the memory that each instruction touches.
class AccessObserver : public Observer {
public:
    bool before(Address address, const Paused& engine) override;

protected:
    struct Decoded {
        std::optional<lifter::Operation> instruction;
        lifter::RegisterEffect registers;
    };

    ~AccessObserver() = default;

    virtual std::span<const u8> code_at(Address address) const = 0;
    virtual void on_instruction(Address, const Decoded&, const Cpu&) {}
    virtual void on_access(Address instruction, const MemoryAccess& access) = 0;

    // A repeated instruction tells how far it went only once it has ended.
    void finish_repeat(const Cpu& after);
    void forget_code(Address address) {
        decoded_.find_or_make(address, [] { return Entry(); }).reset();
    }

private:
    using Entry = std::optional<Decoded>;

    AddressTable<Entry> decoded_;
    Cpu cpu_;
    std::optional<std::pair<lifter::Operation, Cpu>> repeat_;
};

// What the routines that Lua calls have stored. A case does not show a store that changes nothing, such as a table's
// zeros.
class SetupStores final : public AccessObserver {
public:
    explicit SetupStores(const lifter::Image& image) : image_(image) {}

    ByteSet take() { return std::exchange(stored_, {}); }

private:
    std::span<const u8> code_at(Address address) const override { return image_.bytes_at(address); }
    void on_access(Address, const MemoryAccess& access) override {
        if (access.written) stored_.insert(access.address, access.size);
    }

    const lifter::Image& image_;
    ByteSet stored_;
};

// The junk that a case has read before it was overwritten.
struct JunkReads {
    struct Bits {
        u32 mask = 0;
        std::set<Address> readers;
    };
    struct Memory {
        ByteSet bytes;
        std::set<Address> readers;
    };
    std::array<Bits, 8> registers;
    Bits flags;
    std::map<JunkSource, Memory> memory;
};

class JunkTracker final : public AccessObserver {
public:
    // `setup_stores` are those of the set-up's calls, and `case_stores` those of one case's.
    JunkTracker(const Environment& environment, const lifter::Program& program, const Space& memory,
                ByteSet setup_stores)
        : environment_(environment), program_(program), memory_(memory), setup_stores_(std::move(setup_stores)) {}

    void begin_case(const Case& start, const AreaMap& areas, ByteSet case_stores);
    void begin_call(const Case& start, std::size_t call);
    void end_call(const Cpu& after) { finish_repeat(after); }
    bool before(Address address, const Paused& engine) override;

    const JunkReads& reads() const { return reads_; }

private:
    std::span<const u8> code_at(Address address) const override;
    void on_instruction(Address address, const Decoded& decoded, const Cpu& cpu) override;
    void on_access(Address instruction, const MemoryAccess& access) override;
    void on_stub(Address address, const lifter::StubEntry& stub, const Cpu& cpu);
    bool is_set(Address address, JunkKind kind) const;

    const Environment& environment_;
    const lifter::Program& program_;
    const Space& memory_;
    const AreaMap* areas_ = nullptr;
    std::shared_ptr<const Layer> setup_;
    ByteSet setup_stores_, case_stores_, set_by_setup_, set_by_case_;
    std::array<u32, 8> unset_bits_{};
    u32 unset_flags_ = 0;
    JunkReads reads_;
};

} // namespace podlift::harness
