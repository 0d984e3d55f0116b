#include "lifter/flow/formula.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace podlift::lifter {

struct Formula::Term {
    enum class Kind { constant, pointer, index, return_address, load, operation };

    Kind kind;
    u32 number = 0; // a constant's value, or a load's size
    Operation operation = Operation::add;
    std::vector<Formula> operands;
    std::vector<Index> indexes; // with those of the operands
};

namespace {

u32 compute(Formula::Operation operation, u32 left, u32 right) {
    using enum Formula::Operation;
    switch (operation) {
    case add: return left + right;
    case subtract: return left - right;
    case multiply: return left * right;
    case bit_and: return left & right;
    case bit_or: return left | right;
    case bit_xor: return left ^ right;
    case shift_right: return left >> right % 32;
    case sign_extend: return static_cast<u32>(static_cast<int>(left << (32 - right)) >> (32 - right));
    }
    return 0;
}

} // namespace

Formula::Formula(Term term) {
    for (const Formula& operand : term.operands) {
        for (const Index& index : operand.term_->indexes) {
            if (std::ranges::count(term.indexes, index.number, &Index::number) == 0) term.indexes.push_back(index);
        }
    }
    term_ = std::make_shared<const Term>(std::move(term));
}

Formula Formula::constant(u32 value) { return Formula({.kind = Term::Kind::constant, .number = value}); }

Formula Formula::pointer(u32 value) { return Formula({.kind = Term::Kind::pointer, .number = value}); }

Formula Formula::index(const Index& index) { return Formula({.kind = Term::Kind::index, .indexes = {index}}); }

Formula Formula::return_address() {
    return Formula({.kind = Term::Kind::return_address, .indexes = {Index{.number = ~0U}}});
}

Formula Formula::load(const Formula& address, u32 size) {
    return Formula({.kind = Term::Kind::load, .number = size, .operands = {address}});
}

Formula Formula::apply(Operation operation, const Formula& left, const Formula& right) {
    if (operation == Operation::add && right.value() == 0U) return left;
    if (operation == Operation::multiply && right.value() == 1U) return left;
    if (left.value() && right.value()) return constant(compute(operation, *left.value(), *right.value()));
    return Formula({.kind = Term::Kind::operation, .operation = operation, .operands = {left, right}});
}

std::optional<u32> Formula::value() const {
    return term_->kind == Term::Kind::constant || is_pointer() ? std::optional(term_->number) : std::nullopt;
}

bool Formula::is_pointer() const { return term_->kind == Term::Kind::pointer; }

bool Formula::is_return_address() const { return term_->kind == Term::Kind::return_address; }

bool Formula::is_load() const { return term_->kind == Term::Kind::load; }

bool Formula::has_load() const { return is_load() || std::ranges::any_of(term_->operands, &Formula::has_load); }

bool Formula::has_open_index() const { return std::ranges::count(term_->indexes, IndexKind::open, &Index::kind) != 0; }

std::vector<Index> Formula::indexes() const { return term_->indexes; }

std::size_t Formula::term_count() const {
    std::size_t count = 1;
    for (const Formula& operand : term_->operands) count += operand.term_count();
    return count;
}

TargetSample Formula::sample(const Image& image, const IndexValues& values) const {
    TargetSample sample;
    sample.target = evaluate(image, values, sample);
    if (!term_->indexes.empty()) {
        const Index tightest = std::ranges::min(term_->indexes, {}, &Index::kind);
        sample.index = tightest.kind;
        sample.last_index = tightest.last;
    }
    return sample;
}

std::optional<u32> Formula::evaluate(const Image& image, const IndexValues& values, TargetSample& sample) const {
    if (term_->operands.empty()) {
        if (term_->indexes.empty()) return term_->number;
        const auto given = values.find(term_->indexes[0].number);
        return given == values.end() ? 0 : given->second;
    }
    const auto left = term_->operands[0].evaluate(image, values, sample);
    if (!left) return std::nullopt;
    if (!is_load()) {
        const auto right = term_->operands[1].evaluate(image, values, sample);
        return right ? std::optional(compute(term_->operation, *left, *right)) : std::nullopt;
    }
    sample.slot = left;
    sample.slot_size = term_->number;
    const auto bytes = image.bytes_at(*left);
    if (bytes.size() < sample.slot_size) return std::nullopt;
    u32 entry = 0;
    std::memcpy(&entry, bytes.data(), sample.slot_size);
    return entry;
}

int Formula::stride(const Image& image) const {
    const auto first = sample(image).target;
    long long divisor = 0;
    bool counts_down = true;
    for (const Index& index : term_->indexes) {
        const auto second = sample(image, {{index.number, 1}}).target;
        const int step = first && second ? static_cast<int>(*second - *first) : 1;
        divisor = std::gcd(divisor, static_cast<long long>(step));
        counts_down = counts_down && step < 0;
    }
    return static_cast<int>(counts_down ? -divisor : divisor);
}

Formula Formula::with_base(u32 base) const {
    const auto& operands = term_->operands;
    if (term_->kind == Term::Kind::index && has_open_index()) return constant(base);
    if (is_load()) return load(operands[0].with_base(base), term_->number);
    if (operands.empty()) return *this;
    if (term_->operation == Operation::subtract)
        return apply(term_->operation, operands[0].with_base(base), operands[1]);
    if (term_->operation != Operation::add) return *this;
    return apply(Operation::add, operands[0].with_base(base), operands[1].with_base(base));
}

} // namespace podlift::lifter
