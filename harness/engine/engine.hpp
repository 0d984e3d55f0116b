#pragma once

#include <map>
#include <string>

#include "harness/cases/case.hpp"
#include "harness/memory/space.hpp"
#include "runtime/cpu.hpp"
#include "runtime/outcome.hpp"

namespace podlift::harness {

struct Result {
    Outcome outcome;
    Cpu cpu;
};

// An engine that stands before an instruction.
class Paused {
public:
    virtual Cpu cpu() const = 0;
    // By encoding number; cheaper than cpu().
    virtual u32 general_register(unsigned number) const = 0;

protected:
    ~Paused() = default;
};

class Observer {
public:
    // Called once before each instruction, a repeated string instruction included. False ends the run as `budget`.
    virtual bool before(Address address, const Paused& engine) = 0;

protected:
    ~Observer() = default;
};

// How often the harness had to answer for an oracle, by the name of the deviation.
using Corrections = std::map<std::string, u64>;

class Engine {
public:
    virtual ~Engine() = default;

    // The case must outlive the run.
    virtual void load(const Case& start) = 0;

    // Runs the loaded case for at most `budget` instructions. An engine that cannot count them allows the time
    // that they could take.
    virtual Result execute(u64 budget, Observer* observer) = 0;

    virtual Space& memory() = 0;

    // Those made since the last call.
    virtual Corrections take_corrections() { return {}; }

    Result run(const Case& start, u64 budget, Observer* observer = nullptr) {
        load(start);
        return execute(budget, observer);
    }
};

} // namespace podlift::harness
