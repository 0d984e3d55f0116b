#include "harness/inputs/automatic/taint.hpp"

#include <algorithm>

namespace podlift::harness::automatic {

using enum Term::Form;

Taint Taint::shifted(int bits) const {
    Taint result = *this;
    for (Term& term : std::span(result.terms_.data(), count_))
        term.shift = static_cast<i8>(std::clamp(term.shift + bits, -31, 31));
    return result;
}

Taint Taint::negated() const {
    Taint result = *this;
    for (Term& term : std::span(result.terms_.data(), count_)) term.negated = !term.negated;
    return result;
}

Taint Taint::blurred(Term::Form form) const {
    Taint result = *this;
    for (Term& term : std::span(result.terms_.data(), count_)) term.form = std::max(term.form, form);
    return result;
}

Taint Taint::operator+(const Taint& other) const {
    if (empty()) return other;
    Taint result = *this;
    for (const Term& term : other.terms()) result.add(term);
    return result;
}

bool Taint::operator==(const Taint& other) const { return std::ranges::equal(terms(), other.terms()); }

void Taint::add(const Term& term) {
    for (std::size_t i = 0; i < count_; ++i) {
        Term& known = terms_[i];
        if (known.input != term.input) continue;
        if (known.form != whole || term.form != whole) {
            if (term.form < known.form) known = term; // a pointer less its low bits is still that pointer
        } else if (known.shift == term.shift && known.negated != term.negated) {
            remove(i);
        } else {
            known.shift = static_cast<i8>(std::min(std::max(known.shift, term.shift) + 1, 31));
        }
        return;
    }
    if (count_ == terms_.size()) {
        // The first term stays: in a pointer that keeps advancing, it is the pointer.
        const auto* const vaguest = std::ranges::max_element(terms_.begin() + 1, terms_.end(), {}, &Term::form);
        if (vaguest->form < term.form) return;
        remove(vaguest - terms_.begin());
    }
    terms_[count_++] = term;
}

void Taint::remove(std::size_t position) {
    std::shift_left(terms_.begin() + position, terms_.end(), 1);
    --count_;
}

} // namespace podlift::harness::automatic
