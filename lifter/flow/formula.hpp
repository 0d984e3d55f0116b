#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

// What limits a value that a computed target depends on.
enum class IndexKind { none, compared, masked, open };

// A value that only the running program knows.
struct Index {
    unsigned number = 0; // two uses of one value have the same number
    IndexKind kind = IndexKind::open;
    u32 last = ~0U;
};

// Each key is the number of an index. One that is left out is 0.
using IndexValues = std::map<unsigned, u32>;

struct TargetSample {
    std::optional<Address> target;
    std::optional<Address> slot; // the last table entry read on the way
    u32 slot_size = 0;
    IndexKind index = IndexKind::none; // the tightest limit among the indexes
    u32 last_index = 0;
};

// How a value is computed from constants, tables in the image and indexes.
class Formula {
public:
    enum class Operation {
        add,
        subtract,
        multiply,
        bit_and,
        bit_or,
        bit_xor,
        shift_right,
        sign_extend, // from as many bits as the right operand says
    };

    static Formula constant(u32 value);
    // A constant that was found in a pointer variable, or stored there by other code.
    static Formula pointer(u32 value);
    static Formula index(const Index& index);
    static Formula return_address();
    static Formula load(const Formula& address, u32 size);
    static Formula apply(Operation operation, const Formula& left, const Formula& right);

    std::optional<u32> value() const; // of a constant or a pointer
    bool is_pointer() const;
    bool is_return_address() const;
    bool is_load() const;
    bool has_load() const;
    bool has_open_index() const;
    std::vector<Index> indexes() const;
    std::size_t term_count() const;

    TargetSample sample(const Image& image, const IndexValues& values = {}) const;
    // The greatest common divisor of the steps that the indexes cause. It is negative if all of them count down.
    int stride(const Image& image) const;
    // Takes each unlimited value that is added without scaling for `base`.
    Formula with_base(u32 base) const;

private:
    struct Term;
    explicit Formula(Term term);
    std::optional<u32> evaluate(const Image& image, const IndexValues& values, TargetSample& sample) const;

    std::shared_ptr<const Term> term_;
};

} // namespace podlift::lifter
