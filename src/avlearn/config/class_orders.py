"""The classes of the benchmarks of Pian et al. 2023, in the order in which its authors' code learns them."""


def _classes(text: str) -> list[str]:
    return [name.strip() for name in text.split(";")]


AVE_CI = _classes(
    """
    Acoustic guitar; Cat; Fixed-wing aircraft, airplane; Frying (food); Ukulele; Helicopter; Mandolin; Bus;
    Train horn; Male speech, man speaking; Clock; Race car, auto racing; Toilet flush;
    Female speech, woman speaking; Violin, fiddle; Chainsaw; Flute; Church bell; Motorcycle; Banjo;
    Rodents, rats, mice; Truck; Bark; Baby cry, infant cry; Horse; Accordion; Shofar; Goat
    """
)
KS_CI = _classes(
    """
    playing drums; bowling; shoveling snow; playing harmonica; tickling; chopping wood; dribbling basketball;
    laughing; playing organ; playing xylophone; playing keyboard; playing accordion; ripping paper; tapping pen;
    playing piano; playing saxophone; blowing out candles; playing trumpet; tap dancing; playing trombone; singing;
    playing bass guitar; shuffling cards; blowing nose; playing guitar; playing violin; playing bagpipes;
    stomping grapes; playing clarinet; tapping guitar
    """
)
VS100_CI = _classes(
    """
    playing theremin; donkey, ass braying; playing electronic organ; zebra braying; people eating noodle;
    airplane flyby; playing double bass; cat growling; footsteps on snow; playing tennis;
    black capped chickadee calling; bouncing on trampoline; playing steelpan; waterfall burbling;
    subway, metro, underground; people clapping; chipmunk chirping; chopping food; people shuffling; elk bugling;
    alarm clock ringing; people booing; canary calling; chopping wood; people humming; lathe spinning;
    playing tuning fork; playing violin, fiddle; singing choir; playing timbales; children shouting;
    chicken crowing; car passing by; driving motorcycle; bull bellowing; lawn mowing; playing bugle;
    mouse squeaking; child singing; playing tympani; hair dryer drying; basketball bounce; driving snowmobile;
    train whistling; thunder; dog bow-wow; ocean burbling; cuckoo bird calling; sheep bleating; splashing water;
    air conditioning noise; cattle mooing; eagle screaming; air horn; playing bass guitar; sloshing water;
    tap dancing; running electric fan; playing ukulele; playing guiro; playing shofar; people sniggering;
    people whispering; people finger snapping; car engine idling; bathroom ventilation fan running;
    police car (siren); roller coaster running; playing french horn; swimming; lighting firecrackers;
    playing electric guitar; playing castanets; people babbling; arc welding; wood thrush calling;
    wind rustling leaves; playing darts; planing timber; crow cawing; shot football;
    writing on blackboard with chalk; people slapping; using sewing machines; raining; dog howling; playing cello;
    playing trumpet; fox barking; bowling impact; people crowd; pumping water; ice cracking; baby crying;
    playing bass drum; playing bongo; tornado roaring; playing steel guitar, slide guitar; playing squash;
    typing on typewriter
    """
)
