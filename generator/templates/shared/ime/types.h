// Lets the calling thread use SpacemiT's matrix instructions (IME) where they are faster, or with 0
// stops it. Only some cores have them, and on another the thread would die. So pin it first: this
// gives RVVK_UNSUPPORTED unless every CPU that it may run on has them, and it must then stay on
// such CPUs.
rvvk_status rvvk_use_ime(int wanted);
