include!(env!("PODLIFT_HAND_PORT"));

#[no_mangle]
pub extern "C" fn podlift_v1_scaled(guest: &mut podlift::Guest) {
    guest.eax = (guest.pop() * f64::from(guest.load::<i32>(guest.esp + 4))) as i32 as u32;
    guest.esp += 4;
}
