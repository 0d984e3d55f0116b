#include "lifter/flow/explorer.hpp"

#include <algorithm>
#include <deque>

#include "lifter/flow/bodies.hpp"
#include "lifter/flow/handlers.hpp"
#include "lifter/flow/indirect.hpp"
#include "lifter/flow/inline_data.hpp"
#include "lifter/flow/site_reader.hpp"
#include "lifter/flow/taken_addresses.hpp"
#include "lifter/flow/variants.hpp"
#include "lifter/image/dispatcher.hpp"
#include "support/error.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t max_indirect_targets = 1'000'000;
constexpr std::size_t repetitions_in_function = 16;

CodeHints merged(CodeHints hints, const CodeHints& more) {
    hints.merge(more);
    return hints;
}

std::set<Address> targets_in(const CodeHints& hints, Address site) {
    const auto found = hints.targets.find(site);
    return found == hints.targets.end() ? std::set<Address>() : found->second;
}

// Code after a call is followed only once a callee is known to return, so data after one that does not stays data.
// Here a function ends at every boundary. `settle_bodies` then makes labels of some.
class Explorer {
public:
    enum class Guessing { on, off };

    Explorer(const Image& image, const std::set<Address>& listed, const CodeHints& stated, const CodeHints& learned,
             Guessing guessing)
        : image_(image),
          stated_(stated),
          hints_(merged(stated, learned)),
          boundaries_{.routines = listed},
          known_(image, program_, hints_.patched),
          guessing_(guessing) {
        for (const Symbol& symbol : image.symbols) {
            if (symbol.exported && symbol.code) boundaries_.symbols.insert(symbol.address);
        }
        for (const Import& import : image.imports) boundaries_.routines.insert(import.address);
    }

    Program run(std::set<Address> entries) {
        for (const Import& import : image_.imports) {
            if (import.stubbed) entries.insert(import.address);
        }
        for (const Address entry : entries) add_entry(entry);
        do {
            // Indirect transfers wait until the code round them is known: it bounds their tables.
            while (!work_.empty() || !indirect_.empty()) {
                auto& queue = work_.empty() ? indirect_ : work_;
                const bool resolving = work_.empty();
                const Place place = queue.front();
                queue.pop_front();
                resolving ? resolve(place) : visit(place);
            }
        } while (look_again() || find_variants() || settle_inline_data() || find_handlers() || guess_callees());
        mark_calls_that_may_resume();
        give_guesses_to_callers();
        settle_bodies(program_, entries, boundaries_);
        return std::move(program_);
    }

    bool has_guessed() const { return !guesses_.empty(); }

private:
    struct Place {
        Address function;
        Address address;
    };

    // An indirect or patched transfer.
    struct Transfer {
        std::vector<Address> functions; // that have it in their bodies
        std::size_t code_seen = 0;      // when its targets were last looked for
        bool may_return = false;
        bool returns_plainly = false; // to the address that the caller has pushed
    };

    // How a function and those that it jumps to give control back.
    struct Exits {
        bool has_plain = false;
        bool has_other = false; // The return address is changed, or is jumped to.
    };

    void check_limit(std::size_t count, std::size_t limit, const char* what) const {
        if (count <= limit) return;
        throw Error("{}: the routines reach more than {} {}, the limit; select fewer with -r", image_.path.string(),
                    limit, what);
    }

    Function& add_function(Address entry) {
        const auto [place, is_new] = program_.functions.try_emplace(entry, Function{.entry = entry});
        if (is_new) work_.push_back({entry, entry});
        return place->second;
    }

    Function& add_entry(Address entry) {
        known_.add_entry(entry);
        return add_function(entry);
    }

    Site& site_at(Address address) {
        if (const auto found = program_.sites.find(address); found != program_.sites.end()) return found->second;
        return program_.sites.emplace(address, patches_.read(address)).first->second;
    }

    void visit(Place place) {
        Function& function = program_.functions.at(place.function);
        if (!function.body.insert(place.address).second) return;
        check_limit(++visited_, max_instructions, "instructions");
        Site& site = site_at(place.address);
        if (site.patched_opcode) patched_opcodes_.push_back(place);

        if (const Import* import = image_.import_at(place.address); import != nullptr && !import->stubbed) {
            if (!never_returns(*import)) mark_returning(function);
        } else if (has_computed_target(site)) {
            indirect_.push_back(place);
        } else {
            follow(function, site);
        }
    }

    void resolve(Place place) {
        Site& site = program_.sites.at(place.address);
        Transfer& transfer = transfers_[site.address];
        transfer.functions.push_back(place.function);
        if (transfer.functions.size() == 1) find_targets(site, transfer);
        indirect_targets_ += site.targets.size();
        check_limit(indirect_targets_, max_indirect_targets, "targets of indirect jumps and calls");
        follow_transfer(program_.functions.at(place.function), site, transfer);
    }

    // The code behind a target may lead back to the transfer with other targets. Returns whether there is more to do.
    bool look_again() {
        for (auto& [address, transfer] : transfers_) {
            Site& site = program_.sites.at(address);
            if (transfer.code_seen == code_around(site, transfer)) continue;
            const std::tuple before(site.targets.size(), site.is_open, transfer.may_return);
            find_targets(site, transfer);
            if (before == std::tuple(site.targets.size(), site.is_open, transfer.may_return)) continue;
            indirect_targets_ += (site.targets.size() - std::get<0>(before)) * transfer.functions.size();
            check_limit(indirect_targets_, max_indirect_targets, "targets of indirect jumps and calls");
            for (const Address entry : transfer.functions)
                follow_transfer(program_.functions.at(entry), site, transfer);
        }
        return !work_.empty();
    }

    // What a store writes may show only once the code before it is known. Returns whether there is more to do.
    bool find_variants() {
        for (const Place place : patched_opcodes_) {
            Site& site = program_.sites.at(place.address);
            patches_.add_variants(site);
            for (Site& variant : site.variants) follow_variant(program_.functions.at(place.function), variant);
        }
        std::erase_if(work_,
                      [&](Place place) { return program_.functions.at(place.function).body.contains(place.address); });
        return !work_.empty();
    }

    void follow_variant(Function& function, Site& variant) {
        if (has_computed_target(variant)) {
            variant.targets.merge(targets_in(hints_, variant.address));
            variant.is_open = variant.flow != Flow::ret;
            if (variant.flow != Flow::call) mark_returning(function);
        }
        for (const Address target : variant.targets) {
            variant.flow == Flow::call ? add_callee(function, target) : go(function, variant, target);
        }
        add_port_import(function, variant);
        if (variant.continues || variant.flow == Flow::call) go_on(function, variant);
    }

    Exits exits_of(Address callee) const {
        Exits exits;
        for (const Address address : program_.own_instructions(callee)) {
            const Site& site = program_.sites.at(address);
            if (site.flow == Flow::call || !transfers_.contains(address)) continue;
            const Transfer& transfer = transfers_.at(address);
            exits.has_plain |= transfer.returns_plainly;
            exits.has_other |= site.is_open || (site.flow == Flow::ret && !site.targets.empty());
        }
        return exits;
    }

    // A callee that never uses its return address as it is may be reading data there. Returns whether there is more to
    // do.
    bool settle_inline_data() {
        for (const Place place : std::exchange(calls_before_data_, {})) {
            Site& site = program_.sites.at(place.address);
            const Exits exits = exits_of(*site.targets.begin());
            const auto hinted = hints_.resumes.find(site.address);
            if (hinted != hints_.resumes.end() && !(exits.has_plain && exits.has_other)) {
                site.resumes = hinted->second;
            } else if (exits.has_other && !exits.has_plain) {
                site.resumes = end_of_text(image_, site.instruction->next());
            }
            if (site.resumes || !is_followed_by_data(image_, known_, site))
                go_on(program_.functions.at(place.function), site);
        }
        return !work_.empty();
    }

    bool may_skip_data(const Site& site) const {
        return site.flow == Flow::call && !has_computed_target(site) && site.targets.size() == 1 &&
               !site.instruction->is_far && site.instruction->operand_width == 32 &&
               *site.targets.begin() < import_area && !is_known_to_continue(site);
    }

    void mark_calls_that_may_resume() {
        for (auto& [address, site] : program_.sites)
            site.may_learn_resume = may_skip_data(site) && !hints_.resumes.contains(address);
    }

    // Returns whether there is more to do.
    bool find_handlers() {
        const HandlerUse use = find_handler_use(image_, program_);
        for (const Address entry : use.functions) {
            Function& function = program_.functions.at(entry);
            for (const Address address : function.body) {
                Site& site = program_.sites.at(address);
                if (site.instruction && site.instruction->is_division()) raise_at(function, site);
            }
        }
        for (const Address handler : use.handlers) {
            const auto site = program_.sites.find(dispatcher::handler_call);
            if (site != program_.sites.end() && taken_.looks_like_function(handler) &&
                site->second.targets.insert(handler).second)
                add_callee(program_.functions.at(dispatcher::entry), handler);
        }
        return !work_.empty();
    }

    // Most handlers try the division again, or go on after it.
    void raise_at(Function& function, Site& site) {
        if (site.patched_opcode || !has_dispatcher(image_)) return;
        site.raises = true;
        site.targets.insert({site.address, site.after()});
        site.targets.merge(targets_in(hints_, site.address));
        add_callee(function, dispatcher::entry);
        for (const Address target : site.targets) {
            if (!function.body.contains(target)) go(function, site, target);
        }
    }

    // A pointer that the code does not account for may hold any function whose address the code takes.
    bool goes_through_pointer(Address address) const {
        const Site& site = program_.sites.at(address);
        return site.is_open && site.flow != Flow::ret && !dispatcher::contains(address) &&
               !site.instruction->direct_target() && (site.flow == Flow::call || site.tables.empty());
    }

    // Returns whether there is more to do.
    bool guess_callees() {
        const auto is_pointer = [&](const auto& transfer) { return goes_through_pointer(transfer.first); };
        if (guessing_ == Guessing::off || std::ranges::none_of(transfers_, is_pointer)) return false;
        for (const Address entry : taken_.find_more()) {
            guesses_.insert(entry);
            add_entry(entry);
        }
        return !work_.empty();
    }

    void give_guesses_to_callers() {
        std::set<Address> callers;
        for (const auto& [address, transfer] : transfers_) {
            if (goes_through_pointer(address)) callers.insert(transfer.functions.begin(), transfer.functions.end());
        }
        check_limit(callers.size() * guesses_.size(), max_indirect_targets, "targets of indirect jumps and calls");
        for (const Address entry : callers) program_.functions.at(entry).guessed_callees = guesses_;
    }

    // A measure that grows whenever there may be more to find. A plain return is worth a look only in its own function.
    std::size_t code_around(const Site& site, const Transfer& transfer) const {
        if (site.flow != Flow::ret || site.is_open || !site.targets.empty()) return visited_ + indirect_targets_;
        std::size_t size = 0;
        for (const Address entry : transfer.functions) size += program_.functions.at(entry).body.size();
        return size;
    }

    void find_targets(Site& site, Transfer& transfer) {
        IndirectTargets found = find_indirect_targets(image_, known_, *site.instruction);
        site.targets.insert(found.targets.begin(), found.targets.end());
        site.tables = found.tables;
        site.is_open = site.address != dispatcher::resumption && is_open(site, found);
        transfer.returns_plainly =
            found.may_return || (site.flow == Flow::ret && found.is_complete && found.targets.empty());
        transfer.may_return = found.may_return || !found.is_complete;
        transfer.code_seen = code_around(site, transfer);

        if (site.flow == Flow::call) return divide_run(found.in_runs);
        // A jump through a pointer is a thunk, and leads to a routine of its own.
        for (const Address target : found.pointed_to) {
            boundaries_.symbols.insert(target);
            known_.add_entry(target);
        }
        boundaries_.pointed_to[site.address] = std::move(found.pointed_to);
    }

    bool is_open(const Site& site, const IndirectTargets& found) const {
        std::set<Address> stated = targets_in(stated_, site.address), hinted = targets_in(hints_, site.address);
        // The address after a call says only that the call comes back.
        const bool only_comes_back = site.flow == Flow::call && stated == std::set{site.instruction->next()};
        if (site.flow == Flow::call) hinted.erase(site.instruction->next());
        if (stated_.targets.contains(site.address) && !only_comes_back) return false;
        if (const auto direct = site.instruction->direct_target()) hinted.erase(*direct);
        return !found.is_complete || !std::ranges::includes(found.targets, hinted);
    }

    // Each target of a call is a function. Without boundaries in the run, each would have a copy of all the rest.
    void divide_run(const std::set<Address>& targets) {
        std::size_t count = 0;
        for (const Address target : targets) {
            if (++count % repetitions_in_function == 0) boundaries_.routines.insert(target);
        }
    }

    void follow_transfer(Function& function, Site& site, const Transfer& transfer) {
        const bool may_leave = site.flow == Flow::ret || (site.flow != Flow::call && transfer.may_return);
        if (may_leave) mark_returning(function);
        follow(function, site);
        // A callee that is not known is taken to come back.
        if (site.flow == Flow::call && (transfer.may_return || site.targets.size() != 1)) come_back(function, site);
    }

    bool is_known_to_continue(const Site& site) const {
        return site.flow == Flow::call && targets_in(hints_, site.address).contains(site.instruction->next());
    }

    void follow(Function& function, Site& site) {
        if (site.flow == Flow::stop) return;
        add_port_import(function, site);
        if (site.flow != Flow::next) site.targets.merge(targets_in(hints_, site.address));
        if (is_known_to_continue(site)) site.targets.erase(site.instruction->next());
        for (const Address target : site.targets) {
            if (site.flow == Flow::call) {
                call(function, site, target);
            } else if (!site.raises) {
                go(function, site, target);
            }
        }
        if (site.continues || is_known_to_continue(site)) go_on(function, site);
        if (site.raises || (site.instruction->is_division() && hints_.targets.contains(site.address)))
            raise_at(function, site);
    }

    void add_port_import(Function& function, const Site& site) {
        if (site.flow == Flow::next && site.instruction->is_port_access())
            add_callee(function, port_import(image_, *site.instruction));
    }

    void add_callee(Function& function, Address target) {
        function.callees.insert(target);
        add_entry(target);
    }

    void call(Function& function, Site& site, Address target) {
        add_callee(function, target);
        if (program_.functions.at(target).returns) return come_back(function, site);
        waiting_calls_[target].push_back({function.entry, site.address});
    }

    void come_back(Function& function, Site& call) {
        const bool may_have_data =
            hints_.resumes.contains(call.address) || end_of_text(image_, call.instruction->next());
        if (may_have_data && may_skip_data(call)) return calls_before_data_.push_back({function.entry, call.address});
        if (call.address >= import_area || !is_followed_by_data(image_, known_, call)) go_on(function, call);
    }

    void go_on(Function& function, Site& site) {
        site.continues = true;
        go(function, site, site.after());
    }

    void go(Function& function, const Site& from, Address to) {
        known_.add_edge(from.address, to);
        if (to == function.entry || !boundaries_.contains(to) || function.body.contains(to)) {
            work_.push_back({function.entry, to});
        } else if (function.tail_callees.insert(to).second) {
            if (add_function(to).returns) return mark_returning(function);
            waiting_jumps_[to].push_back(function.entry);
        }
    }

    void mark_returning(Function& first) {
        for (std::vector<Address> entries{first.entry}; !entries.empty();) {
            Function& function = program_.functions.at(entries.back());
            entries.pop_back();
            if (function.returns || hints_.no_return.contains(function.entry)) continue;
            function.returns = true;
            for (const Address jumper : std::exchange(waiting_jumps_[function.entry], {})) entries.push_back(jumper);
            for (const Place& caller : std::exchange(waiting_calls_[function.entry], {})) {
                come_back(program_.functions.at(caller.function), program_.sites.at(caller.address));
            }
        }
    }

    const Image& image_;
    const CodeHints& stated_;
    const CodeHints hints_; // with the learned ones
    Boundaries boundaries_;
    Program program_;
    KnownCode known_;
    Guessing guessing_;
    PatchFinder patches_{image_, known_, hints_};
    std::vector<Place> patched_opcodes_, calls_before_data_;
    TakenAddresses taken_{image_, program_, known_};
    std::set<Address> guesses_;
    std::size_t visited_ = 0, indirect_targets_ = 0;
    std::deque<Place> work_;
    std::deque<Place> indirect_;
    std::map<Address, Transfer> transfers_;
    std::map<Address, std::vector<Place>> waiting_calls_;
    std::map<Address, std::vector<Address>> waiting_jumps_;
};

} // namespace

Program explore(const Image& image, const std::set<Address>& entries, const std::set<Address>& boundaries,
                const CodeHints& hints, const CodeHints& learned) {
    std::set<Address> listed = boundaries;
    listed.insert(entries.begin(), entries.end());
    Explorer explorer(image, listed, hints, learned, Explorer::Guessing::on);
    try {
        return explorer.run(entries);
    } catch (const Error&) {
        // Guesses alone must not take a program over a limit.
        if (!explorer.has_guessed()) throw;
    }
    return Explorer(image, listed, hints, learned, Explorer::Guessing::off).run(entries);
}

} // namespace podlift::lifter
