#pragma once

#include <cstdio>
#include <cstring>
#include <exception>
#include <iterator>
#include <type_traits>

#include "runtime/machine.hpp"

// A host program's checked access to guest memory. It may do what the guest may, in every build of a port.
namespace podlift {

// What a typed call or an access throws when it cannot be done.
class Fault : public Outcome, public std::exception {
public:
    // Of an access by the host.
    explicit Fault(Outcome outcome) : Outcome(outcome) {
        std::snprintf(text_, sizeof text_, "podlift: %s at 0x%x", name_of(reason), detail);
    }

    // Of a run that has just ended on this machine.
    Fault(Outcome outcome, const Machine& machine)
        : Outcome(outcome),
          instruction(machine.cpu.eip),
          import_name(reason == Reason::import ? machine.name_at(detail) : nullptr) {
        if (import_name != nullptr) {
            std::snprintf(text_, sizeof text_, "podlift: %s has no body", import_name);
        } else {
            std::snprintf(text_, sizeof text_, "podlift: the port stopped at 0x%x: %s (0x%x)", instruction,
                          name_of(reason), detail);
        }
    }

    const char* what() const noexcept override { return text_; }

    Address instruction = 0;
    const char* import_name = nullptr; // if the reason is an import

private:
    char text_[200]{};
};

// Memory::host would have every later call check that the lifted code is unchanged. These accesses cannot change it.
inline u8* checked_bytes(const Machine& machine, Address address, std::size_t size, u8 wanted) {
    PageTables& tables = machine.memory.tables();
    const auto guest_size = static_cast<u32>(size);
    if (guest_size != size || !tables.allows(address, guest_size, wanted)) throw Fault({Reason::memory, address});
    if (wanted == access::write && tables.holds_lifted_code(address, guest_size))
        throw Fault({Reason::code_write, address});
    return reinterpret_cast<u8*>(&tables + 1) + address;
}

// Each of these throws Fault, and copies nothing, unless the whole range allows the access.
inline void load_bytes(const Machine& machine, Address address, void* bytes, std::size_t size) {
    if (size != 0) std::memcpy(bytes, checked_bytes(machine, address, size, access::read), size);
}

inline void store_bytes(Machine& machine, Address address, const void* bytes, std::size_t size) {
    if (size != 0) std::memcpy(checked_bytes(machine, address, size, access::write), bytes, size);
}

// A number, or a record or array of numbers. A host's pointer, span or long double would mean nothing to the guest.
template <class T>
concept GuestValue = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_same_v<T, long double> &&
                     !requires(T view) { view.subspan(0); } && !requires(T view) { view.substr(0); };

template <GuestValue T>
T load(const Machine& machine, Address address) {
    T value{};
    load_bytes(machine, address, &value, size_in_memory<T>);
    return value;
}

template <GuestValue T>
void store(Machine& machine, Address address, const T& value) {
    store_bytes(machine, address, &value, size_in_memory<T>);
}

// A vector, a span or the like, whose elements lie in the guest's memory as they do in the host's.
template <class Values, class T = std::remove_cvref_t<decltype(*std::data(std::declval<Values&>()))>>
concept GuestArray = GuestValue<T> && size_in_memory<T> == sizeof(T);

template <GuestArray Values>
void load_all(const Machine& machine, Address address, Values&& values) {
    load_bytes(machine, address, std::data(values), std::size(values) * sizeof *std::data(values));
}

template <GuestArray Values>
void store_all(Machine& machine, Address address, const Values& values) {
    store_bytes(machine, address, std::data(values), std::size(values) * sizeof *std::data(values));
}

} // namespace podlift
